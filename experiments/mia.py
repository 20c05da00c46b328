"""The same as `wmaudit mia`."""

import sys

from wmaudit.cli import main

if __name__ == "__main__":
    main(["mia", *sys.argv[1:]])
