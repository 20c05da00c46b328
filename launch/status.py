"""The same as `wmaudit sweep status`."""

import sys

from wmaudit.cli import main

if __name__ == "__main__":
    main(["sweep", "status", *sys.argv[1:]])
