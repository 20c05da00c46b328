"""Episodes for tests, and a short way to read them."""

from pathlib import Path

from wmaudit.data.choices import Reading
from wmaudit.data.episodes import Episode
from wmaudit.data.formats.dataset import action_spec, each_episode


def episode_of(frames, actions, name=""):
    return Episode(name, {"frames": frames}, actions)


def read_episodes(path, spec=None, **how):
    spec = spec or action_spec(Path(path))
    return list(each_episode(Path(path), spec, Reading(**how)))
