"""The same as `wmaudit testbed`."""

import sys

from wmaudit.cli import main

if __name__ == "__main__":
    main(["testbed", *sys.argv[1:]])
