"""Turns a log folder of the authors' DreamerV3 (2023) into a run folder.

    wmaudit convert --logdir=DIR [--run=DIR] [--env=ID]

The run can be evaluated, audited and watched. docs/your-data.md has the limits.
"""

from pathlib import Path

from absl import flags

from wmaudit.commands.support.progress import progress_bar
from wmaudit.core.errors import UserError
from wmaudit.runs.folder import RUNS

_LOGDIR = flags.DEFINE_string(
    "logdir", None, "Their folder, with config.yaml, checkpoint.ckpt and replay/."
)
_RUN = flags.DEFINE_string(
    "run", None, "The new run's folder; by default named after theirs, under runs/."
)
_ENV = flags.DEFINE_string(
    "env",
    "",
    "If their task is no Atari game, a Gymnasium ID or MODULE:ID that plays it.",
)


def main() -> None:
    if not _LOGDIR.value:
        raise UserError("Name the folder to convert, as in --logdir=~/logdir/pong.")
    logdir = Path(_LOGDIR.value).expanduser()
    if not logdir.is_dir():
        raise UserError(f"{logdir} is not a folder. Give --logdir their log folder.")
    out = Path(_RUN.value or RUNS / f"converted-{logdir.resolve().name}").expanduser()

    from wmaudit.convert.pipeline import convert

    run = convert(logdir, out, _ENV.value, progress_bar)
    print(f"Converted {run.config.game} at step {run.progress().step:,}: {out}")
