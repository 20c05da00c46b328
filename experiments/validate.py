"""The same as `wmaudit validate`."""

import sys

from wmaudit.cli import main

if __name__ == "__main__":
    main(["validate", *sys.argv[1:]])
