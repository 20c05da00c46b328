"""A LeRobot dataset: v2 has files for each episode, and v3 lays episodes end to end."""

import functools
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wmaudit.core.errors import UserError
from wmaudit.core.files import reading
from wmaudit.data.choices import Size
from wmaudit.data.formats import cameras, video
from wmaudit.data.formats.arrays import action_parts, reward_key
from wmaudit.data.formats.confinement import inside, visible_files
from wmaudit.data.formats.stored import (
    COPY_AGAIN,
    Footage,
    Lazy,
    Stored,
    check_split,
    library,
)

_VERSIONS = ("v2.0", "v2.1", "v3.0")
_BOOKKEEPING = ("timestamp", "frame_index", "episode_index", "index", "task_index")
_PLACEHOLDER = re.compile(r"\{\w+(:0?\d?d)?\}")

_Row = dict[str, Any]  # Of the table of episodes.
_Column = Callable[[Path, str], Any]


def is_dataset(path: Path) -> bool:
    return (path / "meta" / "info.json").is_file()


def files(root: Path) -> list[Path]:
    kept = (".json", ".jsonl", ".parquet", *video.SUFFIXES)
    found = (path for path in visible_files(root) if path.suffix in kept)
    return [inside(root, path.relative_to(root)) for path in found]


def episodes(root: Path, split: str) -> Iterator[Stored]:
    parquet = library("pyarrow.parquet", root)
    info = _info(root)

    # Many episodes share a file, so its columns of numbers are kept for the next one.
    @functools.lru_cache(len(info["features"]))
    def column(file: Path, key: str) -> Any:
        with reading(file, COPY_AGAIN):
            return parquet.ParquetFile(file).read([key])[key]

    with reading(root / "meta", COPY_AGAIN):
        splits = info.get("splits") or {}
        check_split(root, split, splits)
        rows = sorted(_episode_rows(root, info), key=lambda row: row["episode_index"])
        if len(rows) != info["total_episodes"]:
            raise ValueError(
                f"it lists {len(rows)} of {info['total_episodes']} episodes"
            )
        if split:
            start, stop = map(int, splits[split].split(":"))
            rows = [row for row in rows if start <= row["episode_index"] < stop]
    for row in rows:
        path = root / f"episode_{row['episode_index']:06}"
        with reading(path, COPY_AGAIN):
            stored = _episode(path, info, row, column)
        yield stored


def _info(root: Path) -> dict[str, Any]:
    with reading(file := inside(root, "meta/info.json"), COPY_AGAIN):
        info = json.loads(file.read_bytes())
        version, storage = info["codebase_version"], info.get("storage_format")
        info["features"] = dict(info["features"])
    if version not in _VERSIONS or storage == "lance":
        kind = "the lance layout" if storage == "lance" else f"format {version}"
        raise UserError(
            f"{root} is a LeRobot dataset in {kind}, which is not read.\n"
            f"Convert it to Parquet files of {', '.join(_VERSIONS)} with LeRobot."
        )
    return info


def _episode_rows(root: Path, info: dict[str, Any]) -> Iterator[_Row]:
    from pyarrow.parquet import ParquetFile

    if info["codebase_version"] < "v3":
        lines = inside(root, "meta/episodes.jsonl").read_bytes().splitlines()
        yield from map(json.loads, filter(bytes.strip, lines))
        return
    for path in sorted(root.glob("meta/episodes/*/[!.]*.parquet")):
        file = ParquetFile(inside(root, path.relative_to(root)))
        keys = [key for key in file.schema_arrow.names if not key.startswith("stats/")]
        yield from file.read(keys).to_pylist()


def _episode(path: Path, info: dict[str, Any], row: _Row, column: _Column) -> Stored:
    from pyarrow.parquet import read_table

    features, index = info["features"], row["episode_index"]
    table = _file(path.parent, info, row)

    @functools.cache
    def rows() -> NDArray[np.intp]:
        """Its own in the table, in order of time."""
        (own,) = np.nonzero(column(table, "episode_index").to_numpy() == index)
        if len(own) != row["length"]:
            raise ValueError(f"{table.name} has {len(own)} of its {row['length']} rows")
        return own[np.argsort(column(table, "frame_index").take(own).to_numpy())]

    def array(key: str) -> NDArray:
        values = np.array(column(table, key).take(rows()).to_pylist())
        return (
            values.astype(np.float32) if "float" in features[key]["dtype"] else values
        )

    def camera(key: str, size: Size | None) -> Footage:
        if features[key]["dtype"] == "video":
            start = row.get(f"videos/{key}/from_timestamp", 0)
            times = start + array("timestamp").astype(float)
            try:
                return video.read(_file(path.parent, info, row, key), size, times)
            except UserError as error:  # The file may hold many episodes.
                raise UserError(f"In {path.name}, {error}") from error
        found = read_table(
            table, columns=[key], filters=[("episode_index", "=", index)]
        )
        cells = found[key].take(rows().argsort().argsort()).to_pylist()
        return cameras.from_encoded([cell["bytes"] for cell in cells], size)

    pictures = [key for key in features if features[key]["dtype"] in ("video", "image")]
    colour = [
        key
        for key in pictures
        if not (_is_depth(features[key]) or cameras.is_derived(key))
    ]
    keys = [key for key in features if key not in (*pictures, *_BOOKKEEPING)]
    fields = {key: value for key, value in row.items() if "/" not in key}
    fields |= dict.fromkeys(
        ("task", "tasks"), "; ".join(sorted(row.get("tasks") or ()))
    )
    indices = {"task_index"} & features.keys()
    return Stored(
        path,
        {key: functools.partial(camera, key) for key in pictures},
        tuple(colour or pictures),
        Lazy(keys, array),
        action_parts(keys),
        reward_key(keys),
        Lazy(
            [*fields, *indices],
            lambda key: fields[key] if key in fields else array(key),
        ),
        lasting=True,
    )


def _is_depth(feature: dict[str, Any]) -> bool:
    said = feature.get("info") or feature.get("video_info") or {}
    declared = said.get("video.is_depth_map") or said.get("is_depth_map")
    return bool(declared) or 3 not in feature["shape"]


def _file(root: Path, info: dict[str, Any], row: _Row, camera: str = "") -> Path:
    """An episode's table, or a camera's video. The templates come from the dataset."""
    template = info["video_path" if camera else "data_path"]
    if "{" in _PLACEHOLDER.sub("", template):
        raise ValueError(f"the path {template} is no plain template")
    prefix = f"videos/{camera}" if camera else "data"
    name = template.format(
        episode_index=row["episode_index"],
        episode_chunk=row["episode_index"] // info["chunks_size"],
        video_key=camera,
        chunk_index=row.get(f"{prefix}/chunk_index"),
        file_index=row.get(f"{prefix}/file_index"),
    )
    return inside(root, name)
