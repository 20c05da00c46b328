"""What was read from an environment or from recordings, and what was passed over."""

from collections.abc import Collection, Iterable
from typing import NamedTuple


class Contents(NamedTuple):
    """Arrays, or parts of an observation, by the user's own names."""

    frames: tuple[str, ...] = ()
    others: tuple[str, ...] = ()  # The actions and rewards.
    left_out: tuple[str, ...] = ()
    lossy: bool = False  # Whether the frames were stored as JPEG, or as lossy video.
    blank: bool = False  # Whether all the frames are of one plain colour.
    sizes: tuple[str, ...] = ()  # Of the frames as they were recorded, such as 480x640.

    def describe(self) -> list[str]:
        """In sentences."""
        rest = f", with {listed(self.others)}" if self.others else ""
        said = {
            f"The frames are {listed(self.frames)}{rest}.": self.frames,
            f"Left out: {listed(self.left_out)}.": self.left_out,
            "The frames were stored as JPEG or video, which is lossy.": self.lossy,
            "The frames are blank, so there is nothing to learn from them.": self.blank,
        }
        return [sentence for sentence, holds in said.items() if holds]


def together(each: Iterable[Contents]) -> Contents:
    frames, others, left_out, lossy, blank, sizes = zip(*each, strict=True)
    cameras = _union(frames)  # One that is blank in only some episodes is not left out.
    unread = tuple(name for name in _union(left_out) if name not in cameras)
    return Contents(
        cameras,
        _union(others),
        unread,
        any(lossy),
        all(blank),
        _union(sizes),
    )


def _union(parts: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for part in parts for name in part))


def listed(names: Collection[str], most: int = 8) -> str:
    shown = ", ".join(f"`{name}`" for name in list(names)[:most]) or "nothing"
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")
