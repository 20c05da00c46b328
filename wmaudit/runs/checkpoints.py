"""Orbax checkpoints that appear whole or not at all, and are checked when read."""

import contextlib
import dataclasses
import os
import re
import shutil
import traceback
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
from orbax.checkpoint import v1 as ocp

from wmaudit.core import files
from wmaudit.core.devices import is_writer, on_writer
from wmaudit.core.errors import UserError
from wmaudit.runs.progress import (
    Progress,
    checkpoints,
    cure,
    read_progress,
    write_progress,
)

_KEPT = 2  # The older one is the way back from a damaged newer one.


def save_checkpoint(run: Path, parts: Mapping[str, Any], progress: Progress) -> None:
    """Stores each named pytree so that it can be read alone.

    Orbax needs every host to call this, though only the first writes.
    """
    final = run / "checkpoints" / f"{progress.step:09d}"
    scratch = final.with_name(".partial")
    arrays = {part: named_leaves(jax.device_get(tree)) for part, tree in parts.items()}
    checksums = {part: _crc32(leaves) for part, leaves in arrays.items()}

    def begin() -> None:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)

    def commit() -> None:
        write_progress(scratch, dataclasses.replace(progress, checksums=checksums))
        _flush(scratch)
        scratch.rename(final)
        for old in checkpoints(run)[:-_KEPT]:
            shutil.rmtree(old.rename(scratch))

    try:
        with files.writing(final):
            on_writer(begin)
            with _system_errors():
                ocp.save_checkpointables((scratch / "arrays").absolute(), arrays)
            on_writer(commit)
    finally:
        if is_writer():
            shutil.rmtree(scratch, ignore_errors=True)


def load_part[T](checkpoint: Path, part: str, like: T) -> T:
    """The pytree saved as `part`, as NumPy arrays. `like` gives structure and shapes."""
    checksum = read_progress(checkpoint).checksums[part]
    path = checkpoint / "arrays" / part
    with files.reading(path, cure(checkpoint)), _system_errors(), _this_host_alone():
        found: Any = ocp.load(path.parent.absolute(), checkpointable_name=part)
        if _crc32(found) != checksum:
            raise ValueError("wrong checksum")
    return as_tree(found, like, path, "config.json")


def as_tree[T](found: Mapping[str, Any], like: T, path: Path, settings: str) -> T:
    """The named arrays of `path` as the pytree `like`, which the file `settings` gave."""
    wanted = named_leaves(like)
    for name, leaf in wanted.items():
        if name not in found or found[name].shape != leaf.shape:
            raise UserError(
                f"{path} does not fit the run's {settings}: {name} differs. "
                f"Restore {settings} as it was."
            )
    return jax.tree.unflatten(jax.tree.structure(like), [found[n] for n in wanted])


@contextlib.contextmanager
def _system_errors() -> Iterator[None]:
    """TensorStore reports the system's errors as text, and Orbax may wrap that."""
    try:
        yield
    except Exception as error:
        told = "".join(traceback.format_exception(error))
        if not (code := re.search(r"os_error_code='(\d+)'", told)):
            raise
        raise OSError(int(code[1]), os.strerror(int(code[1]))) from error


def _this_host_alone() -> ocp.Context:
    """Orbax would otherwise wait for every host to load too."""
    context, host = ocp.Context(), jax.process_index()
    context.multiprocessing.primary_host = host
    context.multiprocessing.active_processes = {host}
    context.multiprocessing.barrier_sync_key_prefix = f"host{host}"
    return context


def named_leaves(tree: Any) -> dict[str, Any]:
    return {
        jax.tree_util.keystr(path, simple=True, separator="."): leaf
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def _crc32(leaves: Mapping[str, Any]) -> int:
    """TensorStore does not notice a changed byte inside an array."""
    checksum = 0
    for name in sorted(leaves):
        checksum = zlib.crc32(np.asarray(leaves[name]).tobytes(), checksum)
    return checksum


def _flush(folder: Path) -> None:
    """So that a power cut cannot leave the rename on disk without the contents."""
    for path in [*folder.rglob("*"), folder]:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
