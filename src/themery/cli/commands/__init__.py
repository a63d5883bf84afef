"""Every module here is imported at start-up, and adds its commands with `@command`.

So a module imports NumPy, Polars and the rest of Themery inside its functions, not at the top.
"""
