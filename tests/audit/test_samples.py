import dataclasses
from pathlib import Path

import numpy as np
import pytest

from tests.audit import toys
from wmaudit.audit import windows
from wmaudit.audit.protocols import blocks, episodes, paper
from wmaudit.audit.windows import WINDOW
from wmaudit.data.episodes import Episode
from wmaudit.data.ledger import Ledger
from wmaudit.errors import UserError

FOLDERS = Path("in"), Path("out")


def episode(folder, name, length, seed, **options):
    frames, actions = toys.episode(np.random.default_rng(seed), length, **options)
    return Episode(Path(folder, name), frames, actions[:-1], None)


def spans(clips):
    return [(clip.place.start, clip.place.start + len(clip)) for clip in clips]


@pytest.mark.parametrize("seed", range(5))
def test_each_block_gives_the_window_nearest_its_middle_whatever_its_label(seed):
    steps = toys.play(np.random.default_rng(seed).integers(1, 130, size=25), seed)
    total = len(steps.first)
    ledger = Ledger(seed=seed, holdout=0.5).extended_to(total)
    flipped = dataclasses.replace(
        ledger, withheld=tuple(not w for w in ledger.withheld)
    )

    sample = blocks.matched(steps, ledger)

    expected = []
    for block in range(0, total - 127, 128):
        starts = range(block, block + 128 - WINDOW + 1)
        whole = [s for s in starts if not steps.first[s + 1 : s + WINDOW].any()]
        expected += sorted(whole, key=lambda s: abs(s % 128 - 39))[:1]
    for each in (sample, blocks.matched(steps, flipped)):
        assert [window.info.place.start for window in each.windows] == expected
    assert bool(sample.notes) == (len(expected) < total // 128)
    for window, start in zip(sample.windows, expected, strict=True):
        assert window.info.member == (not ledger.withheld[start // 128])
        np.testing.assert_array_equal(window.clip.frames, steps.frame[start:][:50])
        np.testing.assert_array_equal(window.clip.actions, steps.action[start:][:49])


def test_the_bank_holds_both_sides_and_no_undecided_step():
    steps = toys.play([200, 230])
    ledger = Ledger(seed=0, holdout=0.5, withheld=(False, True, False))

    bank = blocks.matched(steps, ledger).bank

    assert spans(bank) == [(0, 200), (200, 384)]
    assert spans(windows.training_data(bank)) == [(0, 128), (256, 384)]


def test_a_run_with_no_holdout_is_pointed_to_the_two_other_protocols():
    with pytest.raises(UserError, match=r"(?s)holdout=0.*protocol=paper.*non_members"):
        blocks.matched(*toys.run([0, 0]))


def test_a_run_shorter_than_a_block_is_refused():
    with pytest.raises(UserError, match="nothing to audit"):
        blocks.matched(toys.play([100]), Ledger(seed=0, holdout=0.5))


def test_a_shadow_run_gives_all_its_blocks_and_neither_run_its_canaries():
    run = toys.run([0, 1, 0, 0], canaries=(3,))
    other = toys.run([1, 0, 0], canaries=(2,), seed=1)

    sample = blocks.shadow(run, other)

    found = [(w.info.member, w.info.place.start // 128) for w in sample.windows]
    assert found == [(True, 0), (True, 2), (False, 0), (False, 1)]
    assert len({window.info.unit for window in sample.windows}) == 4
    assert not sample.by_coin


def test_the_papers_windows_and_bank_are_from_training_data_alone():
    run = toys.run([0, 1, 0, 0, 1, 0], tail=70)
    random = [toys.play([length], length) for length in (20, 50, 90)]

    sample = paper.against_random_play(run, random, seed=0)

    inside = [window.info for window in sample.windows if window.info.member]
    outside = [window.info for window in sample.windows if not window.info.member]
    assert len({window.place for window in inside}) == 200
    assert {w.place.start // 128 for w in inside} == {w.unit for w in inside}
    assert {w.unit for w in inside} == {0, 2, 3, 5}
    assert [w.unit for w in outside] == [6, 7]
    assert [start // 128 for start, _ in spans(sample.banks()[0])] == [0, 2, 3, 5]
    assert "1 random episodes ended" in sample.notes[-1]


def test_the_papers_protocol_takes_a_shadow_run():
    sample = paper.against_shadow(toys.run([0] * 3), toys.run([0] * 3, seed=1), 0)

    units = {(window.info.unit, window.info.member) for window in sample.windows}
    assert len(sample.windows) == 400
    assert units == {(unit, unit < 3) for unit in range(6)}


@pytest.mark.parametrize("length", [49, 50, 51, 255, 256, 1000])
def test_windows_share_an_episode_without_overlap(length):
    starts = windows.spread(length, 128)

    assert len(starts) == (length >= 50) * max(1, length // 128)
    assert (np.diff([-WINDOW, *starts, length]) >= WINDOW).all()


def test_short_shared_and_copied_episodes_are_reported_and_no_window_is_removed():
    inside = [
        episode("in", "a.npz", 300, seed=0),
        episode("in", "again.npz", 300, seed=0),
        episode("in", "=short.npz", 49, seed=1),
    ]
    outside = [
        episode("out", "b.npz", 50, seed=2),
        episode("out", "c.npz", 300, seed=0),
    ]

    sample = episodes.sample(inside, outside, FOLDERS)

    assert [window.info.unit for window in sample.windows] == [0, 0, 0, 0, 1, 2, 2]
    short, both, copied = sample.notes
    assert "short" in short and " members/=short.npz" in short
    assert "both sides" in both and "non_members/c.npz" in both
    assert "members/again.npz" in copied


def test_sets_of_different_frame_sizes_are_refused():
    inside = [episode("in", "a.npz", 50, 0)]
    outside = [episode("out", "a.npz", 50, 0, shape=(32, 40))]

    with pytest.raises(UserError, match="32x32 frames and non-members 32x40"):
        episodes.sample(inside, outside, FOLDERS)
