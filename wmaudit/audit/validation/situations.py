"""Recordings as people really have them, each with a model whose answer is known.

Every sample is built as a user's is: by the protocol for two folders, or by training's
own draw and the protocol for its run.
"""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from wmaudit.audit.protocols import episodes, folders, recorded
from wmaudit.audit.protocols.samples import Sample
from wmaudit.audit.protocols.windows import Clip, tiles, training_data
from wmaudit.audit.span import PAPER
from wmaudit.audit.validation.cache import SEED
from wmaudit.audit.validation.footage import LENGTH, RECORDINGS, Footage
from wmaudit.audit.validation.planted import GreyModel, PlantedModel, SteeredModel
from wmaudit.data.episodes import Episode
from wmaudit.data.ledger import Ledger
from wmaudit.data.pieces import outline
from wmaudit.data.split import Draw, Split, draw_split

WINDOW = PAPER.length
OPERATORS = 14
HOLDOUT = 0.4
_EACH = 20  # Episodes on each side, unless a situation says otherwise.

Rng = np.random.Generator
Case = tuple[PlantedModel, Sample]


def random_split(footage: Footage, rng: Rng) -> Case:
    return _model(footage), _folders(*_two_sides(footage, rng))


def copies(footage: Footage, rng: Rng) -> Case:
    return _model(footage), _trained(_with_copies(footage, rng), rng)


def copies_in_format_1(footage: Footage, rng: Rng) -> Case:
    """The coin was thrown for each file."""
    found = {each.name: each for each in _with_copies(footage, rng)}
    coin = Ledger(seed=int(rng.integers(2**31)), holdout=HOLDOUT).coin
    draws = {name: Draw(n, coin(n), None, False) for n, name in enumerate(found)}
    return _model(footage), recorded.sample(found, Split(draws, 0), SEED)


def longer_members(footage: Footage, rng: Rng) -> Case:
    members, others = _two_sides(footage, rng)
    return _model(footage), _folders(members, [_cut(each, WINDOW) for each in others])


def somewhat_longer_members(footage: Footage, rng: Rng) -> Case:
    """A difference that the blind control often misses."""
    sides = zip(_two_sides(footage, rng), (0.7, 0.35), strict=True)
    members, others = (
        [each if rng.random() < long else _cut(each, WINDOW) for each in side]
        for side, long in sides
    )
    return _model(footage), _folders(members, others)


def late_actions(footage: Footage, rng: Rng) -> Case:
    members, others = _two_sides(footage, rng, among=2 * _EACH, stop=WINDOW)
    late = [
        dataclasses.replace(e, actions=np.concatenate([e.actions[:1], e.actions[:-1]]))
        for e in others
    ]
    return _steered(footage), _folders(members, late)


def whole_operators(footage: Footage, rng: Rng) -> Case:
    chosen = rng.permutation(len(footage) // RECORDINGS)[:12]
    sides = (_of_operators(footage, half) for half in np.split(chosen, 2))
    return _model(footage), _folders(*sides)


def operators_on_both_sides(footage: Footage, rng: Rng) -> Case:
    """Some operators are mostly members, and the others mostly not."""
    members, others = [], []
    for n, operator in enumerate(
        rng.permutation(len(footage) // RECORDINGS)[:10].tolist()
    ):
        own = _of_operators(footage, [operator])
        own = [own[index] for index in rng.permutation(RECORDINGS)]
        count = 1 if n % 2 else RECORDINGS - 1
        members += own[:count]
        others += own[count:]
    return _model(footage), _folders(members, others)


def pieces(footage: Footage, rng: Rng) -> Case:
    """Each recording is on one side in three files, which join and which overlap."""
    chosen = rng.permutation(len(footage))[:24].tolist()
    cuts = [(n, start) for n in chosen for start in (0, WINDOW, LENGTH - WINDOW)]
    cut = [
        footage.episode(f"{index}.npz", n, start, start + WINDOW)
        for index, (n, start) in enumerate(cuts)
    ]
    return _model(footage), _folders(cut[: len(cut) // 2], cut[len(cut) // 2 :])


def trained_on_operators(footage: Footage, rng: Rng) -> Case:
    chosen = rng.permutation(len(footage) // RECORDINGS)[:12]
    return _model(footage), _trained(_of_operators(footage, chosen), rng)


def knows_operators(footage: Footage, rng: Rng) -> Case:
    """It predicts every episode of its operators better, trained on or not."""
    _, sample = trained_on_operators(footage, rng)
    known = {w.info.place.source for w in sample.windows if w.info.tested}
    memory = [clip for clip in sample.bank if clip.place.source in known]
    return _model(footage, memory, 0.7), sample


def recites_openings(footage: Footage, rng: Rng) -> Case:
    sample = _folders(*_two_sides(footage, rng))
    memory = [clip.cut(0, WINDOW) for clip in training_data(sample.bank)]
    return _model(footage, memory), sample


def members_score_higher(footage: Footage, rng: Rng) -> Case:
    sample = _folders(*_two_sides(footage, rng, stop=WINDOW))
    return _model(footage, training_data(sample.bank), -1), sample


def recites(count: int, footage: Footage, rng: Rng, each: int = 100) -> Case:
    """So many of 100 members, against 100 non-members. Pieces are dealt singly."""
    cuts = [(n, s) for n in range(len(footage)) for s in tiles(LENGTH, PAPER)]
    every = [
        footage.episode(f"{index}.npz", n, start, start + WINDOW)
        for index, (n, start) in enumerate(rng.permutation(cuts)[: 2 * each].tolist())
    ]
    sample = _folders(every[:each], every[each:])
    return _model(footage, training_data(sample.bank)[:count]), sample


def grey_model(footage: Footage, rng: Rng) -> Case:
    model = GreyModel(footage.num_actions, action_range=footage.action_range)
    return model, _folders(*_two_sides(footage, rng, stop=WINDOW))


def still_frames(footage: Footage, rng: Rng) -> Case:
    """Give it `frozen` footage."""
    return _model(footage), _folders(*_two_sides(footage, rng, stop=WINDOW))


def frozen(footage: Footage) -> Footage:
    """Each of the first recordings holds its first frame throughout."""
    frames = footage.frames[: 2 * _EACH * LENGTH : LENGTH].repeat(LENGTH, 0)
    return dataclasses.replace(footage, frames=frames)


class Situation(NamedTuple):
    title: str
    build: Callable[[Footage, Rng], Case]


# In these the model saw nothing, so `leak` is always false.
NULLS = {
    "random_split": Situation("A random split", random_split),
    "copies": Situation("Copies, under --data", copies),
    "copies_in_format_1": Situation("Copies, in a format 1 run", copies_in_format_1),
    "longer_members": Situation("Longer members", longer_members),
    "somewhat_longer": Situation("Somewhat longer members", somewhat_longer_members),
    "late_actions": Situation("One side's actions a step late", late_actions),
    "whole_operators": Situation("Whole operators on a side", whole_operators),
    "both_sides": Situation(
        "Operators on both sides, unevenly", operators_on_both_sides
    ),
    "pieces": Situation("Pieces of recordings", pieces),
    "operators": Situation("Operators, under --data", trained_on_operators),
}
FAULTS = {
    "knows_operators": Situation("Knows its operators", knows_operators),
    "recites_openings": Situation("Recites only openings", recites_openings),
    "higher": Situation("Members score higher", members_score_higher),
    "recites_10": Situation("Recites 10 of 100", functools.partial(recites, 10)),
    "recites_3": Situation("Recites 3 of 100", functools.partial(recites, 3)),
    "grey_model": Situation("Draws only grey", grey_model),
    "still_frames": Situation("Frames that never change", still_frames),
}
SITUATIONS = NULLS | FAULTS


def _model(
    footage: Footage, memory: Sequence[Clip] = (), strength: float = 1
) -> PlantedModel:
    return PlantedModel(footage.num_actions, memory, strength, footage.action_range)


@functools.lru_cache(maxsize=1)
def _steered(footage: Footage) -> SteeredModel:
    """It learns from the recordings that `late_actions` leaves out."""
    other = [
        episodes.clips_of(footage.episode("", n), True)[0]
        for n in range(2 * _EACH, len(footage))
    ]
    return SteeredModel(footage.num_actions, other, footage.action_range)


def _two_sides(
    footage: Footage, rng: Rng, among: int | None = None, stop: int = LENGTH
) -> tuple[list[Episode], list[Episode]]:
    chosen = rng.permutation(among or len(footage))[: 2 * _EACH].tolist()
    found = [footage.episode(f"{i}.npz", n, stop=stop) for i, n in enumerate(chosen)]
    return found[:_EACH], found[_EACH:]


def _of_operators(footage: Footage, operators: Iterable[int]) -> list[Episode]:
    return [
        footage.episode(f"operator{who}/{n}.npz", who * RECORDINGS + n, stop=WINDOW)
        for who in operators
        for n in range(RECORDINGS)
    ]


def _with_copies(footage: Footage, rng: Rng) -> list[Episode]:
    """The ten episodes that move the most have ten copies each, among 50 others."""
    chosen = [
        footage.episode("", n, stop=WINDOW)
        for n in rng.permutation(len(footage)).tolist()
    ]
    by_motion = sorted(
        chosen[:60], key=lambda e: np.count_nonzero(np.diff(e.frames, axis=0))
    )
    every = by_motion[:-10] + 10 * by_motion[-10:]
    return [
        dataclasses.replace(every[n], name=f"{index}.npz")
        for index, n in enumerate(rng.permutation(len(every)))
    ]


def _cut(episode: Episode, length: int) -> Episode:
    frames, actions = episode.frames[:length], episode.actions[: length - 1]
    return dataclasses.replace(episode, cameras={"": frames}, actions=actions)


def _folders(members: Sequence[Episode], others: Sequence[Episode]) -> Sample:
    """As `mia --members --non_members` builds it."""
    return folders.sample(members, others)


def _trained(every: Sequence[Episode], rng: Rng) -> Sample:
    """As `train --data` divides it, with a new seed, and `mia` then builds it."""
    found = {each.name: each for each in every}
    outlines = {name: outline(each) for name, each in found.items()}
    split = draw_split(outlines, "folder", int(rng.integers(2**31)), HOLDOUT)
    return recorded.sample(found, split, SEED)
