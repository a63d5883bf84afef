"""The kinds of model: a file for a simple one, and a folder for a large one."""
