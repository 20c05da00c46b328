"""The same as `wmaudit benchmark`."""

import sys

from wmaudit.cli import main

if __name__ == "__main__":
    main(["benchmark", *sys.argv[1:]])
