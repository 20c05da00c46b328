"""A dataset may be anyone's, so no path or link inside it may lead out of it."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wmaudit.core.errors import UserError
from wmaudit.core.files import reading
from wmaudit.data.formats.stored import COPY_AGAIN, library


def inside(root: Path, name: str | Path) -> Path:
    boundary = root.resolve()
    # The Hugging Face cache keeps a dataset as links to the blobs beside its snapshots.
    for folder in boundary.parents:
        if folder.name == "snapshots" and (folder.parent / "blobs").is_dir():
            boundary = folder.parent
    if not Path(os.path.realpath(root / name)).is_relative_to(boundary):
        raise _leads_out(root, str(name))
    return root / name


def visible_files(root: Path) -> list[Path]:
    """All under `root`, in order, but for those in hidden folders."""
    found = []
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(folder, name) for name in names]
    return sorted(found)


def check_links(root: Path) -> None:
    """For a format whose library finds the files by itself."""
    for path in filter(Path.is_symlink, root.rglob("*")):
        inside(root, path.relative_to(root))


@contextlib.contextmanager
def open_hdf5(path: Path, extra: str = "robots") -> Iterator[Any]:
    """HDF5 can link to other files, and keep an array's bytes in them."""
    h5py = library("h5py", path, extra)

    def borrowed(name: str, link: Any) -> str | None:
        if isinstance(link, h5py.HardLink):
            node = file[name]
            outside = isinstance(node, h5py.Dataset) and (
                node.external or node.is_virtual
            )
        else:
            outside = isinstance(link, h5py.ExternalLink)
        return name if outside else None

    with reading(path, COPY_AGAIN), h5py.File(path, "r") as file:
        if name := file.visititems_links(borrowed):
            raise _leads_out(path, name)
        yield file


def _leads_out(root: Path, name: str) -> UserError:
    return UserError(
        f"{root} has `{name}`, which leads out of the dataset, so it is not read.\n"
        "If you trust it, put a copy of what it leads to in its place."
    )
