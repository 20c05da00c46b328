"""The same as `wmaudit train`."""

import sys

from wmaudit.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
