"""The same as `wmaudit evaluate`."""

import sys

from wmaudit.cli import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
