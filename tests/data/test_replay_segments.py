import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.frames import steps_of
from wmaudit.data.replay import Replay, map_frames, sample_segments

# `|` opens an episode, `x` goes on with one, and `.` is withheld or not yet played.
PLAY = "..xx|xxxxx..x||xx"
EPISODES = [[2, 3], [4, 5, 6, 7, 8, 9, 12], [13], [14, 15, 16]]


def replay(play=PLAY):
    streak = [len(play[: row + 1].rpartition(".")[2]) for row in range(len(play))]
    index = jnp.arange(len(play))
    first = jnp.array([mark == "|" for mark in play])
    return Replay(steps_of(index, index, index, first, first), jnp.array(streak))


def sample(play, count, offsets):
    draw = jax.jit(sample_segments, static_argnums=(2, 3))
    return jax.device_get(draw(replay(play), jax.random.key(0), count, offsets))


def test_an_episode_is_drawn_first_and_then_a_row_of_it():
    expected = np.zeros(len(PLAY))
    for rows in EPISODES:
        expected[rows] = 1 / len(EPISODES) / len(rows)
    drawn = sample(PLAY, 40_000, range(1)).rows.frame[:, 0]
    found = np.bincount(drawn, minlength=len(PLAY)) / len(drawn)
    np.testing.assert_allclose(found, expected, rtol=0.1)


@pytest.mark.parametrize("offsets", [range(5), range(-4, 1)])
@pytest.mark.parametrize("play", [PLAY, "|xx|x..."])
def test_a_segment_stops_at_an_episodes_edge_and_at_a_gap(play, offsets):
    rows, valid = sample(play, 300, offsets)
    for found, marks in zip(rows.frame, valid, strict=True):
        anchor = found[offsets.index(0)]
        for offset, row, mark in zip(offsets, found, marks, strict=True):
            low, high = sorted([anchor, anchor + offset])
            inside = low >= 0 and high < len(play) and play[low] != "."
            assert mark == (inside and set(play[low + 1 : high + 1]) <= {"x"})
            assert row == anchor + offset or not mark


@pytest.mark.parametrize(("rows", "chunk"), [(1, 5), (11, 5), (17, 5), (17, 64)])
def test_mapping_reaches_every_row_that_was_played(rows, chunk):
    mapped = map_frames(lambda x: (x + 1, -x), replay(), jnp.int32(rows), chunk)
    np.testing.assert_array_equal(mapped.rows.frame[0][:rows], np.arange(rows) + 1)
    np.testing.assert_array_equal(mapped.rows.frame[1][:rows], -np.arange(rows))
