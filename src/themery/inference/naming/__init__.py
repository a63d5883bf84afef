"""Names and descriptions for topics, drawn from their own documents."""
