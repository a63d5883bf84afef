"""Charts, the report and exports."""
