"""Copies, pieces and groups of recordings, and which of them training may see."""

import collections

import numpy as np
import pytest
from scipy import stats

from tests import robot
from tests.recordings import episode_of
from wmaudit.data import groups, pieces, scenes
from wmaudit.data.ledger import Ledger
from wmaudit.data.split import draw_split
from wmaudit.runs.presets import make_config
from wmaudit.runs.recordings import MEMBERS, WITHHELD, import_dataset


def outline(frames):
    return pieces.outline(episode_of(frames, np.zeros(len(frames) - 1)))


def scene(operator, seed, length):
    rng = np.random.default_rng([operator, seed])
    return scenes.episode(scenes.operator(0, operator), rng, length, 32)[0]


def noise(seed):
    return outline(
        np.random.default_rng(seed).integers(256, size=(1, 32, 32, 3), dtype="u1")
    )


def linked(parts):
    return pieces.links([str(n) for n in range(len(parts))], list(map(outline, parts)))


def operators(count, each):
    names = [f"operator{who}/{n}" for who in range(count) for n in range(each)]
    return {name: noise(seed) for seed, name in enumerate(names)}


@pytest.mark.parametrize("stride", [1, 20, 39, 40])  # Of pieces of 40 frames.
def test_pieces_that_overlap_or_join_are_one_group_in_any_order(stride):
    recordings = [scene(who, who, 40 + 3 * stride) for who in range(8)]
    cuts = np.random.default_rng(0).permutation(
        [(r, n) for r in range(8) for n in range(4)]
    )

    links = linked([recordings[r][n * stride :][:40] for r, n in cuts])

    found = groups.connected(len(cuts), links)
    assert len(set(zip(found, cuts[:, 0], strict=True))) == len(set(found)) == 8


def test_a_shared_opening_or_black_screen_links_nothing():
    opening, black = scene(0, 99, 12), np.zeros((3, 32, 32, 3), np.uint8)

    same_start = [np.concatenate([opening, scene(0, n, 30)]) for n in range(12)]
    faded = [np.concatenate([black, scene(0, n, 30), black]) for n in range(12)]

    assert linked(same_start) == linked(faded) == []


def test_separate_episodes_of_one_plain_scene_are_not_linked():
    assert linked([robot.episode(seed)["frames"] for seed in range(100)]) == []


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["a/x/1", "a/y/1", "ab/1", "2"], ["a", "a", "ab", None]),
        (["all/a/1", "all/ab/1", "all/2"], ["a", "ab", None]),
        (["1", "2"], [None, None]),
    ],
)
def test_a_group_is_the_first_folder_that_differs(names, expected):
    assert groups.folders(names) == expected


def test_without_copies_or_enough_groups_each_file_has_its_own_coin():
    split = draw_split(operators(11, 3), "folder", seed=4, holdout=0.3)

    coins = list(map(Ledger(seed=4, holdout=0.3).coin, range(33)))
    assert [draw.withheld for draw in split.draws.values()] == coins
    assert split.groups == 11


@pytest.mark.parametrize(
    ("count", "each", "holdout", "asked", "strangers"),
    [(12, 5, 0.1, 12, 3), (100, 2, 0.1, 20, 3), (50, 4, 0.4, 50, 5), (12, 5, 0, 0, 0)],
)
def test_whole_groups_are_withheld_and_each_compared_group_has_both_kinds(
    count, each, holdout, asked, strangers
):
    split = draw_split(operators(count, each), "folder", 0, holdout)

    found = collections.defaultdict(list)
    for name, draw in split.draws.items():
        if draw.group is not None:
            found[name.partition("/")[0]].append(draw)
    assert len(found) == asked
    assert all({draw.coin for draw in own} == {True, False} for own in found.values())
    assert sum(all(d.withheld for d in own) for own in found.values()) == strangers


def test_the_known_groups_are_left_enough_for_a_verdict():
    outlines = operators(12, 5)

    splits = [draw_split(outlines, "folder", seed, 0.1).draws for seed in range(50)]

    assert min(sum(d.coin and not d.stranger for d in s.values()) for s in splits) == 10


def test_every_group_and_every_episode_of_one_has_the_same_chance():
    outlines = operators(12, 3)

    splits = [draw_split(outlines, "folder", seed, 0.1).draws for seed in range(300)]

    strangers, coins = np.sum(
        [[(d.stranger, d.coin) for d in s.values()] for s in splits], 0
    ).T
    assert stats.chisquare(strangers[::3]).pvalue > 0.01
    assert stats.chisquare(coins).pvalue > 0.01


@pytest.mark.parametrize("group_by", ["folder", "none"])
def test_copies_fall_on_one_side_and_each_table_holds_its_own(tmp_path, group_by):
    for n in range(60):
        folder = tmp_path / "arm" / f"operator{n % 12}"
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(
            folder / f"{n:02}.npz", **robot.episode(n if n < 36 else n % 3, 5 + n % 3)
        )
    settings = {"holdout": 0.4, "group_by": group_by, "protocol.frame_size": 32}

    found = import_dataset(
        tmp_path / "run", make_config({"data": str(tmp_path / "arm"), **settings})
    )

    firsts = {}
    for side, (lengths, _) in found.sides.items():
        saved = [np.load(tmp_path / "arm" / name)["frames"] for name in lengths]
        np.testing.assert_array_equal(found.rows(side).frame, np.concatenate(saved))
        size = (tmp_path / "run" / "replay" / f"{side}.rows").stat().st_size
        assert size == sum(x.nbytes for x in found.rows(side).columns.values())
        firsts[side] = {frames.tobytes() for frames in saved}
    assert not firsts[MEMBERS] & firsts[WITHHELD]
    strangers = {draw.group for draw in found.split.draws.values() if draw.stranger}
    assert len(strangers) == (3 if group_by == "folder" else 0)


def test_canaries_leave_strangers_unseen_and_every_group_on_both_sides():
    outlines = operators(14, 4)

    for seed in range(10):
        draws = draw_split(outlines, "folder", seed, 0.2, canaries=8).draws

        strangers = {n.split("/")[0] for n, draw in draws.items() if draw.stranger}
        assert len(strangers) == 3 and sum(d.canary for d in draws.values()) == 8
        assert all(d.withheld for n, d in draws.items() if n.split("/")[0] in strangers)
        for group in {draw.group for draw in draws.values()} - {None}:
            coins = {
                d.coin for d in draws.values() if d.group == group and not d.canary
            }
            assert coins == {False, True}
