"""`python -m themery` is the `themery` command."""

from themery.cli import main

if __name__ == "__main__":
    main()
