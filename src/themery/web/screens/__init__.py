"""One module for each screen: its page, the parts that load after it, and its actions."""
