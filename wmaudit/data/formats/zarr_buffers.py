"""A Zarr replay buffer, as Diffusion Policy keeps one: all its episodes end to end."""

import contextlib
import functools
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from wmaudit.core.errors import UserError
from wmaudit.core.files import reading
from wmaudit.data.choices import Size
from wmaudit.data.formats import cameras, video
from wmaudit.data.formats.arrays import action_parts, reward_key
from wmaudit.data.formats.confinement import check_links, visible_files
from wmaudit.data.formats.stored import (
    COPY_AGAIN,
    Camera,
    Footage,
    Lazy,
    Stored,
    check_split,
    library,
)

# A real robot's numbers are in this, and its frames in videos/EPISODE/CAMERA.mp4.
_BESIDE_VIDEOS = "replay_buffer.zarr"
_MARKERS = (".zgroup", "zarr.json", _BESIDE_VIDEOS)


def is_dataset(path: Path) -> bool:
    return path.name.endswith(".zarr.zip") or any((path / m).exists() for m in _MARKERS)


def files(path: Path) -> list[Path]:
    check_links(path)
    return visible_files(path) if path.is_dir() else [path]


def episodes(path: Path, split: str) -> Iterator[Stored]:
    check_split(path, split)
    check_links(path)
    with reading(path, COPY_AGAIN), _opened(path) as root:
        if "meta/episode_ends" not in root:
            raise UserError(
                f"{path} is no replay buffer: it has no meta/episode_ends.\nSave there the "
                "row of `data` before which each episode ends."
            )
        data, meta = (_arrays(root[name]) for name in ("data", "meta"))
        edges = [0, *meta.pop("episode_ends")[:].tolist()]
        data = {key: a for key, a in data.items() if a.shape[:1] >= (1,)}
        if short := [key for key, array in data.items() if array.shape[0] < edges[-1]]:
            raise ValueError(f"`{short[0]}` ends before the last episode does")
        if edges != sorted(edges):
            raise ValueError("episode_ends are out of order")
        fields = {k: a[:] for k, a in meta.items() if a.shape[:1] == (len(edges) - 1,)}
        pictures, usual = cameras.among({key: a.shape for key, a in data.items()})
        keys = [key for key in data if key not in pictures]

        @functools.cache
        def white(key: str) -> int:
            """Push-T keeps floats from 0 to 255. One episode decides it for all."""
            floats = data[key].dtype.kind == "f"
            return 255 if floats and data[key][: edges[1]].max(initial=0) > 2 else 1

        @functools.cache
        def has_gaps(key: str) -> bool:
            return data[key].nchunks_initialized < data[key].nchunks

        def check(key: str, values: NDArray) -> None:
            """Zarr reads a missing chunk as zeros, and may also save zeros as no chunk."""
            if not values.any(tuple(range(1, values.ndim))).all() and has_gaps(key):
                raise ValueError(
                    f"`{key}` lacks chunks; if they were all zeros, save it with "
                    "write_empty_chunks"
                )

        def array(rows: range, key: str) -> NDArray:
            values = data[key][rows.start : rows.stop]
            if values.dtype.kind == "f" and key != reward_key(keys):
                check(key, values)
            return values

        def camera(key: str, rows: range, size: Size | None) -> Footage:
            found = cameras.from_array(data[key], size, rows, white(key))
            check(key, found.frames)
            return found._replace(lossy="jpeg" in str(data[key].metadata).lower())

        filmed = sorted({file.name for file in path.glob("videos/*/[!.]*.mp4")})
        for index, rows in enumerate(
            itertools.starmap(range, itertools.pairwise(edges))
        ):
            arrays = Lazy(keys, functools.partial(array, rows))
            videos = _videos(path / "videos" / str(index), filmed, arrays)
            yield Stored(
                path / f"episode_{index:06}",
                {key: functools.partial(camera, key, rows) for key in pictures}
                | videos,
                (*usual, *videos),
                arrays,
                action_parts(keys),
                reward_key(keys),
                {key: values[index] for key, values in fields.items()},
            )


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    zarr = library("zarr", path)
    inner = path / _BESIDE_VIDEOS if (path / _BESIDE_VIDEOS).exists() else path
    kind = zarr.storage.LocalStore if inner.is_dir() else zarr.storage.ZipStore
    # Buffers of real footage are usually in JPEG 2000 or JPEG XL.
    library("imagecodecs.numcodecs", path).register_codecs(verbose=False)
    with contextlib.closing(kind(inner, read_only=True)) as store:
        yield zarr.open_group(store, mode="r", use_consolidated=False)


def _arrays(group: Any) -> dict[str, Any]:
    """Zarr refuses to open an array of pickles, so none is ever decoded."""
    members = dict(group.members(max_depth=None))
    return {
        key: members[key] for key in sorted(members) if hasattr(members[key], "shape")
    }


def _videos(folder: Path, names: list[str], arrays: Lazy) -> dict[str, Camera]:
    """They may have more frames than there are steps, and begin with the first step."""

    def camera(file: Path, size: Size | None) -> Footage:
        clock = arrays["timestamp"].ravel() if "timestamp" in arrays else None
        return video.read(file, size, None if clock is None else clock - clock[0])

    found = [folder / name for name in names]
    return {f"camera_{file.stem}": functools.partial(camera, file) for file in found}
