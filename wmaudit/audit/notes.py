"""What an audit remarks on, with the names of files apart so that they can be withheld."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from wmaudit.data.contents import Contents, listed

_LOSSY = (
    "The frames were stored as JPEG or video, which can change one more than a step does. "
    "If the model saw them otherwise, that may hide a leak; if only one side is lossy, it "
    "may look like one."
)
# From the root or a home, or with a folder and a suffix.
_PATH = re.compile(r"(?<![\w/:])[~.]*/[\w.]|\w/[\w./-]*\w\.[a-zA-Z]")


class Listing(NamedTuple):
    """A note that is not to be passed on whole."""

    what: str  # This alone may be.
    items: tuple[str, ...]

    def counted(self, where: str = "evidence.html") -> str:
        return f"{self.what}: {len(self.items):,}, listed in {where}."

    def named(self, most: int = 5) -> str:
        more = len(self.items) - most
        rest = f" and {more} more" if more > 0 else ""
        return f"{self.what}: {', '.join(self.items[:most]).removesuffix('.')}{rest}."


def about_contents(contents: Contents) -> list[str]:
    """What of the recordings the verdict does not speak for."""
    notes = [_LOSSY] if contents.lossy else []
    if contents.left_out:
        notes.append(f"The audit does not read {listed(contents.left_out)}.")
    return notes


def without_paths(subject: str) -> str:
    """A run's or a model's description, less the names of its folders and files."""
    subject = re.sub(r" on recordings:.*(?=, seed \d)", " on recordings", subject)
    subject = re.sub(r"^[~./].*/", "", subject)
    return re.sub(r"^(?:.*/)?([^/]*)\.py(?=:[\w.]+$)", r"\1", subject)


def from_model(notes: Iterable[str], sources: Iterable[str]) -> list[str | Listing]:
    """A model's own notes are anyone's text. One that names a file is withheld."""
    paths = [PurePosixPath(source) for source in set(sources)]
    parts = {part for path in paths for part in (*path.parts[1:], path.stem)}
    names = [part for part in parts if not part.isdecimal()]
    return [
        Listing("Notes from the model that name a file", (note,))
        if _PATH.search(note)
        or any(name in note and _stands_apart(name, note) for name in names)
        else note
        for note in notes
    ]


def _stands_apart(name: str, text: str) -> bool:
    """Not as some letters within a longer word."""
    return bool(re.search(rf"(?<![^\W\d_]){re.escape(name)}(?![^\W\d_])", text))
