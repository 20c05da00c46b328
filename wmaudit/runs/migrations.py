"""Brings the JSON files of an older run up to today's format, as they are read.

The files themselves stay as they are. Each carries its own version, since extending a
run rewrites one of them and not the other.
"""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from wmaudit.core import files
from wmaudit.core.errors import UserError
from wmaudit.core.specs import ActionSpec, Continuous, Discrete, Specs

FORMAT_VERSION = 4

Stored = dict[str, Any]
Migrations = Mapping[int, Callable[[Stored, Path], Stored]]  # From format n to n + 1.


def read(file: Path, migrations: Migrations) -> Stored:
    stored = json.loads(file.read_bytes())
    version = stored.get("format_version", 1)  # Format 1's episodes.json gave none.
    if version not in range(1, FORMAT_VERSION + 1):
        raise UserError(
            f"{file} has format {version}, and this release reads formats 1 to "
            f"{FORMAT_VERSION}. Upgrade wmaudit."
        )
    for number, migrate in sorted(migrations.items()):
        if number >= version:
            stored = migrate(stored, file)
    return stored


def _config_from_1(stored: Stored, file: Path) -> Stored:
    """Format 1 knew no groups, and did not record which settings the user chose."""
    games = 20 if stored["agent"] == "storm" else 100
    defaults = {
        "full": (100_000, 120, games),
        "demo": (6144, 60, 4),
        "smoke": (768, 10, 2),
    }[stored["preset"]]
    # A command may change these, and does so by leaving out a flag that it once gave.
    names = "steps", "save_every_seconds", "evaluation_episodes"
    return stored | {
        "group_by": "none" if stored["data"] else "folder",
        "chosen": [n for n, x in zip(names, defaults, strict=True) if stored[n] != x],
    }


def _episodes_from_1(stored: Stored, file: Path) -> Stored:
    """Format 1 threw the coin for each file, so each is a unit, copies included."""
    members, withheld = (stored[side]["lengths"] for side in ("members", "withheld"))
    draws = {
        name: {"unit": unit, "coin": name in withheld, "group": None, "stranger": False}
        for unit, name in enumerate([*members, *withheld])
    }
    return stored | {"draws": draws, "groups": 0}


def _config_from_2(stored: Stored, file: Path) -> Stored:
    """Format 2 counted the actions, and kept the range of continuous ones in the ledger."""
    action: ActionSpec = Discrete(int(stored["num_actions"]))
    ledger = file.parent / "replay" / "episodes.json"
    if stored["data"] and ledger.exists():
        with files.reading(ledger):
            if bounds := json.loads(ledger.read_bytes()).get("action_range"):
                action = Continuous.between(*bounds)
    specs = Specs.of_frames(stored["protocol"]["frame_size"], action)
    added = {"actions": "auto", "check_actions": True, "size": ""}
    return stored | added | {"specs": specs.to_json()}


def _episodes_from_2(stored: Stored, file: Path) -> Stored:
    """Format 2 kept only a fingerprint's first digest, and not what the files held.

    Where it kept an episode's last frame, it put a reward in the row that it arrived with.
    """
    fingerprint = [stored["fingerprint"]]
    return stored | {"fingerprint": fingerprint, "contents": {}, "arrived": True}


def _config_from_3(stored: Stored, file: Path) -> Stored:
    if stored["agent"] == "dreamer":
        stored = stored | {"model": stored["model"] | {"probe_weight": 0.0}}
    return stored | {"camera": ""}


def _episodes_from_3(stored: Stored, file: Path) -> Stored:
    """Format 3 kept one camera of each episode."""
    camera = "/".join(stored["contents"].get("frames", ()))
    return stored | {"cameras": {name: [camera] for name in stored["draws"]}}


CONFIG: Migrations = {1: _config_from_1, 2: _config_from_2, 3: _config_from_3}
EPISODES: Migrations = {1: _episodes_from_1, 2: _episodes_from_2, 3: _episodes_from_3}
