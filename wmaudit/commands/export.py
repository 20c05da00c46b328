"""Writes a run's model alone: no frames, names, paths, losses, ledger, game or seed.

    wmaudit export --run=DIR --out=DIR

`wmaudit evaluate`, `dream` and `mia --members` take the result as --run.
docs/export.md says what it holds, and what the weights can still give away.
"""

import os

from absl import flags

from wmaudit.commands.support import entry
from wmaudit.core.errors import UserError

_RUN = flags.DEFINE_string("run", None, "The run's folder; by default the newest.")
_OUT = flags.DEFINE_string("out", None, "A new or empty folder for the export.")


def main() -> None:
    if not _OUT.value:
        raise UserError("Name a new folder for the export, as in --out=exports/pong.")
    run = entry.chosen_run(_RUN.value)
    # Copying weights needs no GPU, and the run may still be training on it.
    os.environ["JAX_PLATFORMS"] = "cpu"

    from wmaudit.api.exports import export

    exported = export(run, _OUT.value)
    print(f"Wrote {exported.describe()}: {exported.path}")
    print("Weights can give their training data away. `wmaudit mia` measures how much.")
