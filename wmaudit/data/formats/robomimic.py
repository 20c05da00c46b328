"""A robomimic HDF5 file. Its masks are its splits."""

import collections
import functools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wmaudit.core.errors import UserError
from wmaudit.core.files import reading
from wmaudit.data.choices import Size
from wmaudit.data.contents import listed
from wmaudit.data.formats import cameras
from wmaudit.data.formats.arrays import action_parts, reward_key
from wmaudit.data.formats.confinement import open_hdf5
from wmaudit.data.formats.stored import (
    COPY_AGAIN,
    Footage,
    Lazy,
    Stored,
    check_split,
)
from wmaudit.data.names import natural

# The sets that several people recorded have masks such as `better_operator_1`.
_NUMBERED_MASK = re.compile(r"(?:.*_)?([a-z]+)_\d+")


def is_dataset(path: Path) -> bool:
    return path.suffix.lower() in (".hdf5", ".h5") and not path.is_dir()


def has_demos(path: Path) -> bool:
    with open_hdf5(path) as file:
        return isinstance(file.get("data"), Mapping)


def files(path: Path) -> list[Path]:
    return [path]


def episodes(path: Path, split: str) -> Iterator[Stored]:
    with open_hdf5(path) as file:
        if not isinstance(demos := file.get("data"), Mapping):
            raise UserError(
                f"{path} is not in robomimic's layout: it holds {listed(file)}.\n"
                "Keep each episode as data/demo_N, with `obs/CAMERA` and `actions`."
            )
        masks = {k: v.asstr()[()].tolist() for k, v in file.get("mask", {}).items()}
        check_split(path, split, masks)
        fields: dict[str, dict[str, str]] = collections.defaultdict(dict)
        for mask, names in masks.items():
            if match := _NUMBERED_MASK.fullmatch(mask):
                for name in names:
                    fields[name][match[1]] = mask
        for name in sorted(set(masks[split] if split else demos), key=natural):
            with reading(path / name, COPY_AGAIN):
                stored = _episode(path / name, demos[name], fields[name])
            yield stored


def _episode(path: Path, demo: Any, fields: dict[str, str]) -> Stored:
    names: list[str] = []
    demo.visit(names.append)
    shapes = {name: demo[name].shape for name in names if hasattr(demo[name], "shape")}
    seen = {key: shape for key, shape in shapes.items() if key.startswith("obs/")}
    # The last row of `next_obs` is what the last action led to.
    has_final = all(f"next_{key}" in shapes for key in seen)

    def array(key: str) -> NDArray:
        final = [demo[f"next_{key}"][-1:]] if has_final and key in seen else []
        return np.concatenate([np.atleast_1d(demo[key][()]), *final])

    def camera(key: str, size: Size | None) -> Footage:
        found = cameras.from_array(demo[key], size)
        if not has_final:
            return found
        final = cameras.from_array(demo[f"next_{key}"][-1:], size)
        return found._replace(frames=np.concatenate([found.frames, final.frames]))

    pictures, usual = cameras.among(seen)
    keys = [k for k in shapes if k not in pictures and not k.startswith("next_obs/")]
    return Stored(
        path,
        {key: functools.partial(camera, key) for key in pictures},
        usual,
        Lazy(keys, array),
        action_parts(keys),
        reward_key(keys),
        fields | dict(demo.attrs),
    )
