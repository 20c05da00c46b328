"""Which files in a folder of results a command wrote itself, and so may replace."""

import base64
import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from wmaudit.core import files
from wmaudit.core.errors import UserError

# A page says this if it was written beside a manifest.
_LISTED = b'<meta name="generator" content="wmaudit">'


class Layout(NamedTuple):
    """One command's results. Names are paths within their folder."""

    command: str  # Such as "mia".
    names: Sequence[str]  # Of files that it may write, as far as they are known ahead.
    # By name, text that marks a file as the command's where a folder has no manifest.
    signatures: Mapping[str, bytes]

    @property
    def manifest(self) -> str:
        """Lists the digests of each file that was written."""
        return f".wmaudit-{self.command}.json"


def with_suffixes(folder: str, stems: Iterable[str], *suffixes: str) -> list[str]:
    return [f"{folder}/{stem}.{suffix}" for stem in stems for suffix in suffixes]


def own_files(out: Path, layout: Layout) -> dict[str, str]:
    """The digest of each file in `out` that is as the command wrote it."""
    manifest = out / layout.manifest
    if manifest.exists():
        with files.reading(manifest, "Delete it."):
            listed = json.loads(manifest.read_bytes())
            found = _digests(out, listed)
            return {
                name: value
                for name, value in found.items()
                if value in listed[name] or _is_broken_record(out / name)
            }
    return _digests(out, _recognised(out, layout))


def _recognised(out: Path, layout: Layout) -> Iterator[str]:
    """Without a manifest, as in a folder of 0.1.0's, each file speaks for itself."""
    pages = []
    for name, text in layout.signatures.items():
        if (out / name).is_file() and text in (found := (out / name).read_bytes()):
            pages += [found] * name.endswith(".html")
            yield name
    if not pages:
        return
    for pattern in ("*.gif", "figures/*.png", "evidence/*.png"):
        for path in filter(Path.is_file, out.glob(pattern)):
            embedded = b";base64," + base64.b64encode(path.read_bytes()) + b'"'
            if any(embedded in page for page in pages):
                for each in (path, path.with_suffix(".pdf")):
                    yield each.relative_to(out).as_posix()
    for name in layout.names:
        # Nothing in a table of 0.1.0's says who wrote it, but its page lay beside it.
        unmarked = name.startswith("tables/") and _LISTED not in pages[0]
        if unmarked or ((out / name).is_file() and _is_broken_record(out / name)):
            yield name


def check_replaceable(
    out: Path, layout: Layout, names: Iterable[str], own: Collection[str]
) -> None:
    for name in names:
        path = out / name
        if path.parent != out and path.parent.is_symlink():
            raise UserError(
                f"{path.parent} is a link, which would lead the results out of {out}. "
                "Remove it, or name another folder."
            )
        if path.exists() and name not in own:
            raise UserError(
                f"{path} would be lost: `wmaudit {layout.command}` did not write it, or "
                "it has been changed since.\nMove or delete it, or name another folder."
            )


def _digests(out: Path, names: Iterable[str]) -> dict[str, str]:
    """A manifest may be someone else's, so a name that leads elsewhere is passed over."""
    home = out.resolve()
    return {
        name: files.digest(path)
        for name in names
        if (path := home / name).is_file()
        and path.resolve() == path
        and path.is_relative_to(home)
    }


def _is_broken_record(path: Path) -> bool:
    """Such as one that was cut short. Nobody's edit is lost with it."""
    try:
        return path.suffix == ".json" and not json.loads(path.read_bytes())
    except ValueError:
        return True
