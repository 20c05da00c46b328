"""Two folders of episodes: what is a unit, and what is compared with what."""

import numpy as np
import pytest

from tests.audit import toys
from tests.recordings import episode_of
from wmaudit.audit.inference.units import Units
from wmaudit.audit.protocols import folders
from wmaudit.audit.span import Asked
from wmaudit.core.errors import UserError
from wmaudit.data import scenes


def episode(name, seed, length=50, **options):
    frames, actions = toys.episode(np.random.default_rng(seed), length, **options)
    return episode_of(frames, actions[:-1], name)


def named(names, first_seed):
    return [episode(name, first_seed + n) for n, name in enumerate(names)]


def design(members, others, **options):
    sample = folders.sample(named(members, 0), named(others, 100), **options)
    infos = [window.info for window in sample.windows]
    return (
        sample.unit,
        [w.unit for w in infos],
        [w.stratum if w.tested else None for w in infos],
    )


@pytest.fixture(scope="module")
def drives():
    """Eight recordings in four pieces each, named so that their order is no hint."""
    rng, found = np.random.default_rng(0), []
    for number in range(8):
        frames, actions = scenes.episode(scenes.operator(0, number), rng, 200, 32)
        found += [
            episode_of(frames[t : t + 50], actions[t : t + 49], rng.bytes(4).hex())
            for t in range(0, 200, 50)
        ]
    return found


def test_short_shared_and_copied_episodes_are_reported_and_no_window_is_removed():
    inside = [episode("a", 0, 95), episode("again", 0, 95), episode("=short", 1, 49)]
    outside = [episode("b", 2), episode("c", 0, 95)]

    sample = folders.sample(inside, outside, Asked(horizon=45))

    assert [window.info.unit for window in sample.windows] == [0, 0, 0, 0, 2, 3, 3]
    assert sample.coverage() == pytest.approx(335 / 384)
    short, both, copied = (note.named() for note in sample.notes)
    assert "short" in short and " members/=short" in short
    assert "both sides" in both and "non_members/c" in both
    assert "members/again" in copied


def test_sets_of_different_frame_sizes_are_refused():
    with pytest.raises(UserError, match="32x32 frames and non-members 32x40"):
        folders.sample([episode("a", 0)], [episode("a", 0, shape=(32, 40))])


def test_a_subfolder_on_one_side_is_one_unit_unless_that_is_switched_off():
    sides = ["a/mon/1", "a/tue/1", "b/1", "loose"], ["c/1", "c/2"]

    assert design(*sides) == ("group", [0, 0, 1, 2, 3, 3], [0] * 6)
    assert design(*sides, group_by="none") == ("episode", list(range(6)), [0] * 6)


def test_a_subfolder_on_both_sides_is_compared_with_itself():
    found = design(["a/1", "a/2", "b/1"], ["a/3", "b/2", "b/3"])

    assert found == ("episode", list(range(6)), [0, 0, 1, 0, 1, 1])


@pytest.mark.parametrize(
    "sides",
    [
        (["data/1", "data/2"], ["data/3"]),
        (["train/1", "train/2"], ["test/1"]),
        (["1/episode", "2/episode"], ["1/episode"]),
    ],
)
def test_a_folder_that_holds_a_whole_side_or_one_episode_is_no_group(sides):
    assert design(*sides) == ("episode", [0, 1, 2], [0] * 3)


def test_operators_within_sites_are_units_within_strata():
    members = ["x/a/1", "x/a/2", "y/b/1", "y/b/2"]
    others = ["x/c/1", "x/c/2", "y/d/1", "y/d/2", "z/1", "z/2"]

    unit, units, strata = design(members, others)

    assert (unit, units) == ("group", [0, 0, 1, 1, 2, 2, 3, 3, 4, 4])
    assert strata == [0, 0, 1, 1, 0, 0, 1, 1, None, None]


def test_unseen_episodes_of_known_and_of_new_folders_make_the_test_of_groups():
    sample = folders.sample(named(["a/1", "a/0"], 0), named(["a/2", "b/1", "b/2"], 9))

    groups = Units.of_groups([window.info for window in sample.windows])

    assert groups.member.tolist() == [True, False]
    assert groups.means(np.array([9.0, 9, 1, 2, 4])).tolist() == [1, 3]


@pytest.mark.parametrize(
    ("member", "units"),
    [
        (np.arange(32) < 16, 8),  # Whole recordings on a side.
        (np.arange(32) % 4 < 2, 16),  # The first half of each.
        (np.random.default_rng(0).permutation(32) < 16, 32),  # Each piece by lot.
    ],
)
def test_pieces_are_permuted_as_they_were_dealt(drives, member, units):
    sides = ([e for e, m in zip(drives, member, strict=True) if m == s] for s in (1, 0))

    sample = folders.sample(*sides)

    assert len({window.info.unit for window in sample.windows}) == units


def test_divergence_searches_as_much_of_either_side():
    inside = [episode(str(n), n, length) for n, length in enumerate((60, 300, 200))]
    outside = [
        episode(str(n), 9 + n, length) for n, length in enumerate((140, 50, 400))
    ]

    sample = folders.sample(inside, outside)

    (bank,) = sample.banks()
    assert list(map(len, bank)) == [50, 300, 140, 140, 50, 300]
    ends = {clip.place.source: len(clip) for clip in bank}
    searched = [window.info.place for window in sample.windows if window.searched]
    assert len(searched) == 8
    assert all(place.start + 50 <= ends[place.source] for place in searched)
    assert sample.coverage() == 1
