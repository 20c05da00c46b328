"""`python -m wmaudit` is the `wmaudit` command."""

from wmaudit.cli import main

if __name__ == "__main__":
    main()
