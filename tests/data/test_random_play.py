import numpy as np

from wmaudit.envs.random_play import random_play
from wmaudit.runs.presets import make_config


def test_episodes_are_single_and_differ_and_do_not_depend_on_their_process():
    config = make_config({"game": "breakout"})

    shared_out, in_this_process = (
        random_play(config.source, config.protocol, 1, count, 5000) for count in (6, 3)
    )

    assert len({episode.action.tobytes() for episode in shared_out}) == 6
    for episode in shared_out:
        assert np.flatnonzero(episode.first).tolist() == [0]
        assert episode.terminal[-2]
    for one, other in zip(shared_out[:3], in_this_process, strict=True):
        np.testing.assert_array_equal(one.frame, other.frame)
