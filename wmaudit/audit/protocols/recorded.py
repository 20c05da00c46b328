"""The sample of a run on recordings: its members against the episodes it withheld."""

import bisect
import collections
from collections.abc import Mapping

import numpy as np

from wmaudit.audit.protocols import episodes
from wmaudit.audit.protocols.samples import Sample
from wmaudit.audit.protocols.windows import Clip, Window
from wmaudit.audit.result import Group
from wmaudit.audit.span import Asked, Span
from wmaudit.core.errors import UserError
from wmaudit.core.seeds import Stream, generator
from wmaudit.data.episodes import Episode
from wmaudit.data.split import MIN_GROUPS, Draw, Split

MOST_FRAMES = 200_000  # In all: the divergence search grows as their square.
MOST_EPISODES = 500  # On each side of the coin, once there are more frames than that.

_Views = dict[str, list[Clip]]  # By episode, a clip for each camera.


def sample(
    recorded: Mapping[str, Episode],
    split: Split,
    seed: int,
    asked: Asked = Asked(),  # noqa: B008
    holdout: float | None = None,
) -> Sample:
    draws = split.draws
    if not any(draw.withheld for draw in draws.values()):
        raise UserError(
            "This run withheld no episode.\nTrain with more episodes or a larger "
            "--holdout, or give --members, --non_members and --out."
        )
    # One copy stands for all that share its coin.
    firsts = {draws[name].unit: name for name in reversed(draws)}
    views = {
        name: episodes.clips_of(recorded[name], not draws[name].withheld)
        for name in reversed(firsts.values())
        if name in recorded and len(recorded[name].frames)
        # No coin could have put a stranger's canary into training.
        if not (draws[name].canary and draws[name].stranger)
    }
    span, notes = asked.fitted([len(clips[0]) for clips in views.values()])
    total = _frames(views)
    if copies := len(draws) - len(firsts):
        notes.append(f"{copies:,} episodes are copies of others, and count with them.")
    if total > MOST_FRAMES:
        views = _cut_down(views, draws, span, generator(seed, Stream.AUDITED_EPISODES))
        notes.append(
            f"The audit reads a random {_frames(views):,} of the {total:,} frames, in "
            f"{len(views):,} episodes."
        )
    chosen: list[Window] = []
    for name, clips in views.items():
        draw = draws[name]
        compared = draw.group is not None and draw.coin and not draw.canary
        for clip in clips:
            chosen += episodes.covering(
                clip,
                span,
                len(clip),
                (len(clip), len(clip)),
                unit=draw.unit,
                canary=draw.canary,
                # Each of these groups was made to have an episode on either side.
                stratum=0 if draw.group is None or draw.canary else draw.group + 1,
                tested=not draw.stranger,
                group=Group(draw.group or 0, not draw.stranger) if compared else None,
            )
    bank = [clip for clips in views.values() for clip in clips]
    return Sample(
        protocol="matched",
        unit="episode",
        by_coin=True,
        # Of compared groups, and of too many episodes, fixed numbers are taken.
        holdout=None if total > MOST_FRAMES or _has_groups(split) else holdout,
        copies=_copies(views, draws),
        span=span,
        windows=chosen,
        bank=bank,
        frames=total,
        cameras=tuple(dict.fromkeys(c.place.camera for c in bank if c.place.camera)),
        episodes=len(firsts),
        notes=(
            *episodes.notes([v[0] for v in views.values()], list(views), span),
            *notes,
        ),
        why_no_groups=_why_no_groups(split, span),
    )


def _frames(views: _Views) -> int:
    return sum(len(clip) for clips in views.values() for clip in clips)


def _has_groups(split: Split) -> bool:
    return any(draw.group is not None for draw in split.draws.values())


def _copies(views: _Views, draws: Mapping[str, Draw]) -> dict[str, list[str]]:
    """Of the members."""
    found = collections.defaultdict(list)
    for name, draw in draws.items():
        if name not in views:
            found[draw.unit].append(f"{episodes.MEMBERS}/{name}")
    return {clips[0].place.source: found[draws[n].unit] for n, clips in views.items()}


def _why_no_groups(split: Split, span: Span) -> str:
    if split.groups >= MIN_GROUPS:
        return (
            f"Too few groups have a withheld episode of {span.length} frames or more."
        )
    return (
        f"It takes {MIN_GROUPS} groups of two or more episodes, by subfolder or by "
        f"--group_by, and this run was trained with {split.groups or 'none'}."
    )


def _cut_down(
    views: _Views, draws: Mapping[str, Draw], span: Span, rng: np.random.Generator
) -> _Views:
    """A random stretch of each of some random episodes.

    It sees no content, nor who is a stranger: their share of the bank must be anyone's.
    """
    taken: collections.Counter[bool | None] = collections.Counter()
    names, kept = list(views), set()
    for name in (names[index] for index in rng.permutation(len(names))):
        # The canaries are counted apart from their coin, which must stay fair.
        side = None if draws[name].canary else draws[name].coin
        taken[side] += 1
        if taken[side] <= MOST_EPISODES:
            kept.add(name)
    lengths = np.array([len(clip) for name in kept for clip in views[name]])
    # The longest stretch at which they all fit.
    most = bisect.bisect(
        range(span.length, lengths.max() + 1),
        MOST_FRAMES,
        key=lambda length: int(np.minimum(lengths, length).sum()),
    )
    most = span.length + max(0, most - 1)
    starts = {n: int(rng.integers(max(0, len(views[n][0]) - most) + 1)) for n in names}
    return {
        n: [clip.cut(starts[n], starts[n] + most) for clip in views[n]]
        for n in names
        if n in kept
    }
