"""The same as `wmaudit dream`."""

import sys

from wmaudit.cli import main

if __name__ == "__main__":
    main(["dream", *sys.argv[1:]])
