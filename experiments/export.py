"""The same as `wmaudit export`."""

import sys

from wmaudit.cli import main

if __name__ == "__main__":
    main(["export", *sys.argv[1:]])
