"""The same as `wmaudit sweep slurm`."""

import sys

from wmaudit.cli import main

if __name__ == "__main__":
    main(["sweep", "slurm", *sys.argv[1:]])
