"""What goes into a paper: tables, the methods with their references, and files for R."""
