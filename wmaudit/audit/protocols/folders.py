"""The protocol for someone's own two sets of episodes, which no coin of ours divided."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from wmaudit.audit.notes import Listing, about_contents
from wmaudit.audit.protocols import dealing, episodes
from wmaudit.audit.protocols.samples import Sample
from wmaudit.audit.protocols.windows import Window
from wmaudit.audit.span import Asked, Span
from wmaudit.core.errors import UserError
from wmaudit.data import pieces
from wmaudit.data.contents import listed, together
from wmaudit.data.episodes import Episode


def sample(
    members: Sequence[Episode],
    non_members: Sequence[Episode],
    asked: Asked = Asked(),  # noqa: B008
    group_by: str = "folder",
) -> Sample:
    sides, every = (members, non_members), [*members, *non_members]
    contents = together(episode.contents for episode in every)
    notes: list[str | Listing] = [*about_contents(contents), *_compare(*sides)]
    span, shortened = asked.fitted(*([len(e.frames) for e in side] for side in sides))
    member = np.arange(len(every)) < len(members)
    outlines = list(map(pieces.outline, every))
    views = list(map(episodes.clips_of, every, member.tolist()))
    notes += shortened
    notes += episodes.notes([v[0] for v in views], [o.content for o in outlines], span)

    dealt = dealing.infer([each.name for each in every], outlines, member, group_by)
    strided = [[clip.strided(span.stride) for clip in clips] for clips in views]
    stops = _alike(np.array([len(clips[0]) for clips in strided]), member, span)
    chosen: list[Window] = []
    searchable = []
    for n, clips in enumerate(strided):
        for clip in clips:
            searchable.append(clip.cut(0, stops[n]))
            chosen += episodes.covering(
                clip,
                span,
                stops[n],
                (len(every[n].frames), dealt.frames[n]),
                unit=dealt.units[n],
                stratum=dealt.strata[n],
                tested=dealt.tested[n],
                group=dealt.groups[n],
            )
    # With a stride, a repeat of a member may begin at any of its frames.
    bank = [
        clip.cut(offset, len(clip)).strided(span.stride)
        for clip in itertools.chain(*views)
        for offset in range(min(span.stride, len(clip)))
    ]
    return Sample(
        protocol="episodes",
        unit="group" if dealt.grouped else "episode",
        span=span,
        windows=chosen,
        bank=bank,
        searchable=searchable,
        frames=sum(map(len, bank)),
        cameras=contents.frames,
        episodes=len(every),
        notes=(*notes, *dealt.notes),
        why_no_groups=_WHOLE
        if dealt.grouped and len(set(dealt.strata)) == 1
        else _TOO_FEW,
    )


_WHOLE = "Each group is wholly on one side, so the verdict covers both questions."
_TOO_FEW = (
    "It takes non-members in about 12 groups, such as subfolders, at least three "
    "with a namesake among the members and three with none, and an attack "
    "besides divergence."
)


def _compare(members: Sequence[Episode], non_members: Sequence[Episode]) -> list[str]:
    """Refuses sides that were recorded otherwise, and says if frames were resized."""
    ours, theirs = (together(e.contents for e in s) for s in (members, non_members))
    size, other = (
        "{}x{}".format(*s[0].frames.shape[1:3]) for s in (members, non_members)
    )
    recorded = tuple(dict.fromkeys([*ours.sizes, *theirs.sizes]))
    if size != other or (recorded and set(ours.sizes).isdisjoint(theirs.sizes)):
        size, other = (ours.sizes[0], theirs.sizes[0]) if recorded else (size, other)
        raise UserError(
            f"Members have {size} frames and non-members {other}. "
            "Save both sets in the same way."
        )
    if len(ours.frames + theirs.frames) > 2 and set(ours.frames) != set(theirs.frames):
        raise UserError(
            f"Members have the cameras {listed(ours.frames)} and non-members "
            f"{listed(theirs.frames)}.\nGive --camera those that both have."
        )
    others = [each for each in recorded if each != size]
    return [f"Frames were resized from {', '.join(others[:4])} to {size}."] * bool(
        others
    )


def _alike(
    lengths: NDArray[np.intp], member: NDArray[np.bool_], span: Span
) -> list[int]:
    """Cuts each length to that of the other side's episode of the same rank.

    A longer episode offers divergence more matches of itself.
    """
    kept, long_enough = lengths.copy(), lengths >= span.length
    for side in (member, ~member):
        (own,) = np.nonzero(side & long_enough)
        others = np.sort(lengths[~side & long_enough])
        if len(own) and len(others):
            # Equal lengths share a rank, so that the files' order does not matter.
            ranks = (stats.rankdata(lengths[own]) - 0.5) / len(own)
            kept[own] = np.minimum(kept[own], others[(ranks * len(others)).astype(int)])
    return kept.tolist()
