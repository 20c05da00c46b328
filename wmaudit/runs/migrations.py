"""Brings the JSON files of an older run up to today's format, as they are read.

The files themselves stay as they are. Each carries its own version, since extending a
run rewrites one of them and not the other.
"""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from wmaudit.errors import UserError

FORMAT_VERSION = 3

Stored = dict[str, Any]
Migrations = Mapping[int, Callable[[Stored], Stored]]  # From format n to n + 1.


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
            stored = migrate(stored)
    return stored


def _config_from_1(stored: Stored) -> Stored:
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


def _episodes_from_1(stored: Stored) -> Stored:
    """Format 1 threw the coin for each file, so each is a unit, copies included."""
    members, withheld = (stored[side]["lengths"] for side in ("members", "withheld"))
    draws = {
        name: {"unit": unit, "coin": name in withheld, "group": None, "stranger": False}
        for unit, name in enumerate([*members, *withheld])
    }
    return stored | {"draws": draws, "groups": 0}


def _config_from_2(stored: Stored) -> Stored:
    return stored | {"actions": "auto", "check_actions": True}


def _episodes_from_2(stored: Stored) -> Stored:
    """Format 2 kept only a fingerprint's first digest, and not what the files held."""
    return stored | {"fingerprint": [stored["fingerprint"]], "contents": {}}


CONFIG: Migrations = {1: _config_from_1, 2: _config_from_2}
EPISODES: Migrations = {1: _episodes_from_1, 2: _episodes_from_2}
