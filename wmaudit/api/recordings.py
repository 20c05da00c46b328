"""Recordings in any format, for training a model of your own on what an audit will read."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from wmaudit.audit.models.declared import as_size
from wmaudit.data.choices import Reading, names
from wmaudit.data.episodes import Episode
from wmaudit.data.formats.dataset import action_spec, each_episode
from wmaudit.runs.folder import PathLike


def read_episodes(
    path: PathLike,
    *,
    cameras: str | Sequence[str] = (),
    frame_size: int | tuple[int, int] | None = None,
    vectors: str | Sequence[str] = (),
    actions: str = "auto",
) -> Iterator[Episode]:
    """Decodes them one at a time. The arguments are as for `audit_model` and its model."""
    given = Path(path).expanduser()
    how = Reading(actions, names(cameras), as_size(frame_size), names(vectors))
    return each_episode(given, action_spec(given), how)
