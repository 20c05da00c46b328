"""The same as `wmaudit sweep local`."""

import sys

from wmaudit.cli import main

if __name__ == "__main__":
    main(["sweep", "local", *sys.argv[1:]])
