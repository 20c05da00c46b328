"""`replay/` of a run on recordings: its own copy of them, and the ledger of episodes.

Members and withheld episodes are separate files, and training opens only the first.
"""

import json
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit import files
from wmaudit.config.run import RunConfig
from wmaudit.data.episode_files.actions import ActionSet
from wmaudit.data.episode_files.folder import action_set, each_episode, fingerprint
from wmaudit.data.ledger import Ledger
from wmaudit.data.recordings import ActionRange, row_type, to_rows
from wmaudit.errors import UserError
from wmaudit.runs.folder import Run, claim_run, open_run

MEMBERS, WITHHELD = "members", "withheld"


class Side(NamedTuple):
    lengths: dict[str, int]  # Rows of each episode, by name, in the table's order.
    crc32: int


class Recordings(NamedTuple):
    run: Run
    fingerprint: str
    action_range: ActionRange | None  # Of the members, if actions are continuous.
    sides: dict[str, Side]

    def count(self, side: str) -> int:
        return sum(self.sides[side].lengths.values())

    def rows(self, side: str) -> NDArray:
        """Checked, and then read from disk as they are used."""
        shape = (self.run.num_actions,) if self.action_range else ()
        kind = row_type(self.run.config.protocol.frame_size, shape)
        path = _table(self.run.path, side)
        if not self.count(side):
            return np.zeros(0, kind)
        with files.reading(path):
            rows = np.memmap(path, kind, "r", shape=self.count(side))
            if zlib.crc32(rows.data) != self.sides[side].crc32:
                raise ValueError("wrong checksum")
        return rows


def load_recordings(run: Run) -> Recordings:
    with files.reading(_ledger(run.path)):
        stored = json.loads(_ledger(run.path).read_bytes())
        bounds = stored["action_range"]
        return Recordings(
            run,
            stored["fingerprint"],
            ActionRange(*np.array(bounds, np.float32)) if bounds else None,
            {side: Side(**stored[side]) for side in (MEMBERS, WITHHELD)},
        )


def take_in(path: Path, config: RunConfig) -> Recordings:
    """Copies `config.data` into the run at `path`, once. The source may then be gone."""
    source = Path(config.data)
    if _ledger(path).exists() or (path / "checkpoints").exists():
        with claim_run(path, config, open_run(path).num_actions) as run:
            stored = load_recordings(run)
        if source.exists() and fingerprint(source) != stored.fingerprint:
            raise UserError(
                f"{source} does not hold the episodes that {path} began with. "
                "Give another --run to start anew."
            )
        return stored
    actions = action_set(source)
    with claim_run(path, config, actions.size) as run:
        files.write_json(_ledger(path), _copy(run, source, actions))
        return load_recordings(run)


def _copy(run: Run, source: Path, actions: ActionSet) -> dict[str, Any]:
    """Writes both tables, an episode at a time, and returns their ledger."""
    config, copied = run.config, fingerprint(source)
    coin = Ledger(seed=config.seed, holdout=config.holdout).coin
    sides: dict[str, Any] = {
        s: {"lengths": {}, "crc32": 0} for s in (MEMBERS, WITHHELD)
    }
    extremes = []
    found = each_episode(source, None if actions.continuous else actions.size)
    with (
        files.replacing(_table(run.path, MEMBERS)) as members,
        files.replacing(_table(run.path, WITHHELD)) as withheld,
    ):
        for index, episode in enumerate(found):
            held, rows = coin(index), to_rows(episode, config.protocol)
            side = sides[WITHHELD if held else MEMBERS]
            (withheld if held else members).write(rows.data)
            side["lengths"][episode.path.relative_to(source).as_posix()] = len(rows)
            side["crc32"] = zlib.crc32(rows.data, side["crc32"])
            if not held and len(episode.actions):
                extremes += [episode.actions.min(0), episode.actions.max(0)]
        if not extremes:
            raise UserError(
                f"{source} leaves no step to train on once episodes are withheld. "
                "Add episodes, or lower --holdout and give another --run."
            )
    bounds = [np.min(extremes, 0).tolist(), np.max(extremes, 0).tolist()]
    return {
        "fingerprint": copied,
        "action_range": bounds if actions.continuous else None,
        **sides,
    }


def _ledger(run: Path) -> Path:
    return run / "replay" / "episodes.json"


def _table(run: Path, side: str) -> Path:
    return run / "replay" / f"{side}.rows"
