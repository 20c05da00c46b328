import dataclasses

import numpy as np
import pytest

from tests.audit import toys
from wmaudit.audit.protocols import blocks, paper, windows
from wmaudit.audit.span import PAPER
from wmaudit.core.errors import UserError
from wmaudit.data.ledger import Ledger


def spans(clips):
    return [(clip.place.start, clip.place.start + len(clip)) for clip in clips]


@pytest.mark.parametrize("seed", range(5))
def test_windows_cover_every_stretch_of_a_block_whatever_its_label(seed):
    steps = toys.play(np.random.default_rng(seed).integers(1, 130, size=25), seed)
    total = len(steps.first)
    ledger = Ledger(seed=seed, holdout=0.5).extended_to(total)
    flipped = dataclasses.replace(
        ledger, withheld=tuple(not w for w in ledger.withheld)
    )

    sample = blocks.matched(steps, ledger)

    coverable = np.zeros(total // 128 * 128, bool)
    for start in range(len(coverable) - PAPER.length + 1):
        if (
            start % 128 + PAPER.length <= 128
            and not steps.first[start + 1 : start + 50].any()
        ):
            coverable[start : start + PAPER.length] = True
    starts = [window.info.place.start for window in sample.windows]
    covered = {step for start in starts for step in range(start, start + PAPER.length)}
    assert covered == set(np.flatnonzero(coverable))
    assert sample.coverage() == pytest.approx(coverable.mean())
    assert [
        w.info.place.start for w in blocks.matched(steps, flipped).windows
    ] == starts
    searched = [w.info.unit for w in sample.windows if w.searched]
    assert searched == sorted({start // 128 for start in starts})
    assert bool(sample.notes) == (len(searched) < total // 128)
    for window, start in zip(sample.windows, starts, strict=True):
        assert not steps.first[start + 1 : start + PAPER.length].any()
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
    assert spans(sample.bank)[:3] == [(0, 128), (128, 256), (256, 384)]
    assert found[::3] == [(True, 0), (True, 2), (False, 0), (False, 1)]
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


@pytest.mark.parametrize("length", [49, 50, 51, 95, 96, 128, 1000])
def test_the_fewest_windows_predict_every_frame_after_the_first_five(length):
    starts = windows.tiles(length, PAPER)

    predicted = {t for start in starts for t in range(start + 5, start + PAPER.length)}
    assert predicted == (set(range(5, length)) if length >= PAPER.length else set())
    assert 45 * (len(starts) - 1) < length - 5
