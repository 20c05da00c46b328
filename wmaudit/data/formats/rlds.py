"""An RLDS dataset, read without TensorFlow. Each record is one episode."""

import functools
import json
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit.core.errors import UserError
from wmaudit.core.files import reading
from wmaudit.data.choices import Size
from wmaudit.data.formats import cameras
from wmaudit.data.formats.arrays import action_parts, reward_key
from wmaudit.data.formats.confinement import inside
from wmaudit.data.formats.stored import (
    COPY_AGAIN,
    Footage,
    Lazy,
    Stored,
    check_split,
    library,
)

_STEPS = "steps/"
_FLAGS = ("is_first", "is_last", "is_terminal", "discount")


class _Feature(NamedTuple):
    shape: tuple[int, ...]  # Of one step's value.
    dtype: str
    encoding: str  # "none", "bytes", "zlib", or "image" for an image file.


def is_dataset(path: Path) -> bool:
    return all(
        (path / name).is_file() for name in ("dataset_info.json", "features.json")
    )


def files(root: Path) -> list[Path]:
    return [
        shard for shards in _shards(root).values() for shard in shards if shard.exists()
    ]


def episodes(root: Path, split: str) -> Iterator[Stored]:
    example = library("tfrecord.example_pb2", root).Example
    with reading(file := inside(root, "features.json"), COPY_AGAIN):
        features = dict(_leaves("", json.loads(file.read_bytes())))
    splits = _shards(root)
    check_split(root, split, splits)
    for name in [split] if split else splits:
        number = 0
        for shard, count in splits[name].items():
            with reading(shard, COPY_AGAIN), shard.open("rb") as stream:
                for _ in range(count):
                    path = root / f"{name}_{number:06}"
                    with reading(path, f"Download {shard.name} again."):
                        values = example.FromString(_record(stream)).features.feature
                        stored = _episode(path, features, values, name)
                    yield stored
                    number += 1


def _shards(root: Path) -> dict[str, dict[Path, int]]:
    """By split, each file and its number of records."""
    with reading(file := inside(root, "dataset_info.json"), COPY_AGAIN):
        info = json.loads(file.read_bytes())
        if (kind := info.get("fileFormat", "tfrecord")) != "tfrecord":
            raise UserError(f"{root} is kept as {kind}. Build it as tfrecord files.")
        found = {}
        for split in info["splits"]:
            stem, counts = (
                f"{info['name']}-{split['name']}",
                split.get("shardLengths", []),
            )
            found[split["name"]] = {
                inside(root, f"{stem}.tfrecord-{n:05}-of-{len(counts):05}"): int(count)
                for n, count in enumerate(counts)
            }
        return found


def _record(stream: BinaryIO) -> bytes:
    """Its length and then its content, each followed by a checksum."""
    from tfrecord.writer import TFRecordWriter

    def checked(size: int) -> bytes:
        data = stream.read(size)
        if stream.read(4) != TFRecordWriter.masked_crc(data):
            raise ValueError("cut short, or a wrong checksum")
        return data

    return checked(*struct.unpack("<Q", checked(8)))


def _leaves(key: str, tree: dict[str, Any]) -> Iterator[tuple[str, _Feature]]:
    if "featuresDict" in tree:
        for name, part in sorted(tree["featuresDict"]["features"].items()):
            yield from _leaves(f"{key}/{name}" if key else name, part)
    elif "sequence" in tree:
        yield from _leaves(key, tree["sequence"]["feature"])
    else:
        leaf = tree.get("tensor") or tree.get("image") or {"dtype": "string"}
        shape = tuple(map(int, leaf.get("shape", {}).get("dimensions", ())))
        encoding = "image" if "image" in tree else leaf.get("encoding", "none")
        yield key, _Feature(shape, leaf["dtype"], encoding)


def _episode(
    path: Path, features: dict[str, _Feature], values: Any, split: str
) -> Stored:
    steps = {
        k.removeprefix(_STEPS): v for k, v in features.items() if k.startswith(_STEPS)
    }

    def array(key: str) -> NDArray:
        return _decoded(steps[key], values[_STEPS + key])

    def camera(key: str, size: Size | None) -> Footage:
        if steps[key].encoding == "image":
            return cameras.from_encoded(
                list(values[_STEPS + key].bytes_list.value), size
            )
        return cameras.from_array(array(key), size)

    # An image's sides may be left open, as -1.
    shapes = {k: (1, *(n % 2**16 for n in each.shape)) for k, each in steps.items()}
    pictures, usual = cameras.among(shapes)
    keys = [key for key in steps if key not in (*pictures, *_FLAGS)]
    numeric = [key for key in keys if steps[key].dtype != "string"]
    whole = [key for key in features if key in values and not key.startswith(_STEPS)]
    return Stored(
        path,
        {key: functools.partial(camera, key) for key in pictures},
        usual,
        Lazy(keys, array),
        action_parts(numeric),
        reward_key(numeric),
        {"split": split} | {key: _listed(values[key]) for key in whole},
        lasting=True,
    )


def _listed(value: Any) -> list[Any]:
    return list(getattr(value, value.WhichOneof("kind") or "bytes_list").value)


def _decoded(feature: _Feature, value: Any) -> NDArray:
    """Numbers are flattened over time, or kept as raw bytes for each step."""
    items = _listed(value)
    if feature.dtype == "string":
        return np.array(items)
    if feature.encoding == "none":
        return np.array(items, feature.dtype).reshape(-1, *feature.shape)
    raw = map(zlib.decompress, items) if feature.encoding == "zlib" else items
    return np.frombuffer(b"".join(raw), feature.dtype).reshape(
        len(items), *feature.shape
    )
