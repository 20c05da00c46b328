"""The same as `wmaudit convert`."""

import sys

from wmaudit.cli import main

if __name__ == "__main__":
    main(["convert", *sys.argv[1:]])
