"""The same as `wmaudit report`."""

import sys

from wmaudit.cli import main

if __name__ == "__main__":
    main(["report", *sys.argv[1:]])
