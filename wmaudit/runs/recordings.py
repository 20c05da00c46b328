"""`replay/` of a run on recordings: its own copy of them, and the ledger of episodes.

Members and withheld episodes are separate files, and training opens only the first.
"""

import dataclasses
import itertools
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit.core import files
from wmaudit.core.errors import UserError
from wmaudit.core.specs import FRAME, Continuous, Specs
from wmaudit.data import action_order
from wmaudit.data.canaries import stamp
from wmaudit.data.choices import Reading, names
from wmaudit.data.contents import Contents, together
from wmaudit.data.episodes import Episode
from wmaudit.data.formats.dataset import action_spec, each_episode, fingerprint, locate
from wmaudit.data.pieces import outline
from wmaudit.data.recordings import Dataset, row_type, to_rows
from wmaudit.data.rewards import Result, Timing, from_arrived
from wmaudit.data.split import Draw, Split, draw_split
from wmaudit.data.steps import Steps, blank
from wmaudit.runs import migrations
from wmaudit.runs.claims import claim_run, has_stepped, store_specs
from wmaudit.runs.config import RunConfig
from wmaudit.runs.folder import Run, open_run
from wmaudit.runs.presets import differences

MEMBERS, WITHHELD = "members", "withheld"


class Side(NamedTuple):
    lengths: dict[str, int]  # Rows of each episode, by name, in the table's order.
    crc32: int


class Recordings(NamedTuple):
    run: Run
    fingerprint: list[str]
    contents: Contents
    sides: dict[str, Side]
    split: Split
    # By episode. Its rows are those of each of these in turn, as if each were an episode.
    cameras: dict[str, list[str]]
    # Whether the tables, of an older format, have each reward a row later.
    arrived: bool

    def count(self, side: str) -> int:
        return sum(self.sides[side].lengths.values())

    def rows(self, side: str) -> Steps:
        """Checked, and then read from disk as they are used."""
        if not self.count(side):
            return blank(0, self.run.specs)
        kind, path = row_type(self.run.specs), _table(self.run.path, side)
        with files.reading(path):
            stored = np.asarray(np.memmap(path, kind, "r", shape=self.count(side)))
            if zlib.crc32(stored.data) != self.sides[side].crc32:
                raise ValueError("wrong checksum")
        rows = Steps.from_columns({name: stored[name] for name in kind.names or ()})
        return from_arrived(rows, Result()) if self.arrived else rows

    def episodes(self) -> dict[str, Episode]:
        """By name. Their frames are read from disk as they are used."""
        found = {}
        for side, (lengths, _) in self.sides.items():
            rows, start = self.rows(side), 0
            for name, length in lengths.items():
                part = rows.select(slice(start, start := start + length))
                views = np.split(part.frame, len(self.cameras[name]))
                cameras = dict(zip(self.cameras[name], views, strict=True))
                steps = part.select(slice(max(0, len(views[0]) - 1)))
                found[name] = Episode(name, cameras, steps.action, steps.reward)
        return found

    def table(self, side: str, timing: Timing) -> Dataset:
        return Dataset(timing(self.rows(side), Result()), self.run.specs.action)


def load_recordings(run: Run) -> Recordings:
    with files.reading(_ledger(run.path)):
        stored = migrations.read(_ledger(run.path), migrations.EPISODES)
        draws = {name: Draw(**draw) for name, draw in stored["draws"].items()}
        return Recordings(
            run,
            stored["fingerprint"],
            Contents(**stored["contents"]),
            {side: Side(**stored[side]) for side in (MEMBERS, WITHHELD)},
            Split(draws, stored["groups"]),
            stored["cameras"],
            stored.get("arrived", False) and run.config.protocol.keep_final_frame,
        )


def import_dataset(path: Path, config: RunConfig) -> Recordings:
    """Copies `config.data` into the run at `path`, once. The source may then be gone."""
    source = Path(config.data)
    if has_stepped(path) or _has_copy(path, config):
        with claim_run(path, config, open_run(path).specs) as run:
            stored = load_recordings(run)
        if not locate(source).path.exists() or _is_copy_of(stored, source):
            return stored
        if has_stepped(path):
            raise UserError(
                f"{source} does not hold the episodes that {path} began with. "
                "Give another --run to start anew."
            )
    action = action_spec(source)
    episodes = each_episode(source, action, _reading(config))
    if config.check_actions and action.size:
        opening = action_order.opening(episodes)
        action_order.check(
            {source: action_order.onset(opening, action)}, config.actions
        )
        episodes = itertools.chain(opening, episodes)
    specs = Specs.of_frames(config.protocol.frame_size, action)
    with claim_run(path, config, specs) as run:
        with files.writing(path):
            files.restrict(path, files.audience(locate(source).path, path))
            _ledger(path).unlink(missing_ok=True)
        ledger, bounds = _copy(run, source, episodes)
        if isinstance(action, Continuous):
            ranged = dataclasses.replace(specs, action=Continuous.between(*bounds))
            run = store_specs(run, ranged)
        files.write_json(_ledger(path), ledger)
        return load_recordings(run)


def _has_copy(path: Path, config: RunConfig) -> bool:
    return _ledger(path).exists() and not differences(open_run(path).config, config)


def _reading(config: RunConfig) -> Reading:
    size = (config.protocol.frame_size,) * 2
    return Reading(config.actions, names(config.camera), size, group_by=config.group_by)


def _is_copy_of(stored: Recordings, source: Path) -> bool:
    found = fingerprint(source)
    if len(found) == len(stored.fingerprint) or found[0] != stored.fingerprint[0]:
        return found == stored.fingerprint
    # An older format kept the digest of a Minari dataset's metadata alone.
    copies, run = stored.episodes(), stored.run
    for episode in each_episode(source, run.specs.action, _reading(run.config)):
        (rows, *_) = to_rows(episode, run.specs, run.config.protocol.keep_final_frame)
        now = rows[FRAME], rows["action"][:-1], rows["reward"][:-1]
        if not (copy := copies.pop(episode.name, None)):
            return False
        then: tuple[Any, ...] = copy.frames, copy.actions, copy.rewards
        if not all(map(np.array_equal, now, then)):
            return False
    return not copies


def _copy(
    run: Run, source: Path, episodes: Iterable[Episode]
) -> tuple[dict[str, Any], list[NDArray]]:
    """Writes both tables, an episode at a time, and returns their ledger.

    It also returns the members' least and greatest actions.
    An episode's side depends on all the others. So all go to the members' table first,
    and the withheld ones are then moved out of it.
    """
    config, copied = run.config, fingerprint(source)
    outlines, extents, extremes, cameras = {}, {}, {}, {}
    contents: dict[Contents, None] = {}  # In order, without repeats.
    with (
        files.replacing(_table(run.path, MEMBERS)) as members,
        files.replacing(_table(run.path, WITHHELD)) as withheld,
    ):
        for episode in episodes:
            name = episode.name
            rows = to_rows(episode, run.specs, config.protocol.keep_final_frame)
            members.write(rows.data)
            extents[name] = rows.size, rows.nbytes
            outlines[name] = outline(episode)
            contents[episode.contents] = None
            cameras[name] = list(episode.cameras)
            if len(episode.actions):
                extremes[name] = episode.actions.min(0), episode.actions.max(0)
        split = draw_split(
            outlines, config.group_by, config.seed, config.holdout, config.canaries
        )
        learnt = [
            x
            for name in extremes
            if not split.draws[name].withheld
            for x in extremes[name]
        ]
        if not learnt:
            raise UserError(
                f"{source} leaves no step to train on once episodes are withheld. "
                "Add episodes, or lower --holdout and give another --run."
            )
        sides = _part(run, members, withheld, extents, split)
    ledger = {
        "format_version": migrations.FORMAT_VERSION,
        "fingerprint": copied,
        "contents": together(contents)._asdict(),
        **sides,
        "groups": split.groups,
        "cameras": cameras,
        "draws": {name: draw._asdict() for name, draw in split.draws.items()},
    }
    return ledger, [np.min(learnt, 0), np.max(learnt, 0)]


def _part(
    run: Run,
    members: BinaryIO,
    withheld: BinaryIO,
    extents: dict[str, tuple[int, int]],
    split: Split,
) -> dict[str, Any]:
    """Moves the withheld episodes out of `members`, and stamps the canaries.

    `extents` are rows and bytes.
    """
    sides: dict[str, Any] = {
        s: {"lengths": {}, "crc32": 0} for s in (MEMBERS, WITHHELD)
    }
    members.seek(0)
    with Path(members.name).open("rb") as ahead:  # It never falls behind the writing.
        for name, (rows, size) in extents.items():
            draw, data = split.draws[name], bytearray(ahead.read(size))
            if draw.canary:
                frames = np.frombuffer(data, row_type(run.specs))[FRAME]
                frames[:] = stamp(frames, run.config.seed, draw.unit)
            (withheld if draw.withheld else members).write(data)
            side = sides[WITHHELD if draw.withheld else MEMBERS]
            side["lengths"][name] = rows
            side["crc32"] = zlib.crc32(data, side["crc32"])
    members.truncate()
    return sides


def _ledger(run: Path) -> Path:
    return run / "replay" / "episodes.json"


def _table(run: Path, side: str) -> Path:
    return run / "replay" / f"{side}.rows"
