"""The protocol for someone's own two sets of episodes, which no coin of ours divided."""

import collections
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
from wmaudit.data.episodes import Episode, through


def sample(
    members: Sequence[Episode],
    non_members: Sequence[Episode],
    asked: Asked = Asked(),  # noqa: B008
    group_by: str = "folder",
    called: str = episodes.MEMBERS,
) -> Sample:
    contents = together(episode.contents for episode in (*members, *non_members))
    cameras = _common_cameras(members, non_members)
    others = (name for name in contents.frames if name not in cameras)
    contents = contents._replace(left_out=(*others, *contents.left_out))
    sides = through(members, cameras), through(non_members, cameras)
    every = [*sides[0], *sides[1]]
    notes: list[str | Listing] = [*about_contents(contents), *_compare_sizes(*sides)]
    span, shortened = asked.fitted(*([len(e.frames) for e in side] for side in sides))
    member = np.arange(len(every)) < len(sides[0])
    outlines = list(map(pieces.outline, every))
    views = [
        episodes.clips_of(e, m, called)
        for e, m in zip(every, member.tolist(), strict=True)
    ]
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
        cameras=cameras,
        episodes=len({each.content for each in outlines}),
        notes=(*notes, *dealt.notes),
        why_no_groups=_WHOLE
        if dealt.grouped and len(set(dealt.strata)) == 1
        else _TOO_FEW,
    )


_AS_READ, _ANY_CAMERA = "(as read)", "(any camera)"
_WHOLE = "Each group is wholly on one side, so the verdict covers both questions."
_TOO_FEW = (
    "It takes non-members in about 12 groups, such as subfolders, at least three "
    "with a namesake among the members and three with none, and an attack "
    "besides divergence."
)


def _common_cameras(*sides: Sequence[Episode]) -> tuple[str, ...]:
    """A camera on one side alone would tell them apart. A sole one may have any name."""
    ours, theirs = (dict.fromkeys(k for e in side for k in e.cameras) for side in sides)
    if all(len(episode.cameras) == 1 for side in sides for episode in side):
        return tuple(ours | theirs)
    if not (common := tuple(name for name in ours if name in theirs)):
        raise UserError(
            f"Members have the cameras {listed(ours)} and non-members {listed(theirs)}. "
            "Save both sets in the same way."
        )
    return common


def _compare_sizes(*sides: Sequence[Episode]) -> list[str]:
    """Refuses sides that were recorded at other sizes, and says if frames were resized."""
    ours, theirs = map(_sizes, sides)
    for camera in (name for name in ours if name in theirs):
        if ours[camera].isdisjoint(theirs[camera]):
            raise UserError(
                f"Members have {min(ours[camera])} frames and non-members "
                f"{min(theirs[camera])}. Save both sets in the same way."
            )
    (size,) = ours[_AS_READ]
    others = sorted(set().union(*ours.values(), *theirs.values()) - {size})
    note = f"Frames were resized from {', '.join(others[:4])} to {size}."
    return [note] if others else []


def _sizes(side: Sequence[Episode]) -> dict[str, set[str]]:
    """As each camera recorded them, as any did, and as they were read."""
    found = collections.defaultdict(set)
    for episode in side:
        found[_AS_READ].add("{}x{}".format(*episode.frames.shape[1:3]))
        for camera, size in zip(
            episode.contents.frames, episode.contents.sizes, strict=True
        ):
            found[camera].add(size)
            found[_ANY_CAMERA].add(size)
    return found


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
