"""How much an audit holds and computes at once. No score depends on any of it."""

import dataclasses
import math

from wmaudit.audit.span import PAPER, Span
from wmaudit.nets import perceptual
from wmaudit.nets.compute import on_cpu

MOST_IN_A_BATCH = 1024
_ATARI = (64, 64, 3)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sizes:
    """Hashable, so it can be static under jit. Defaults suit a CPU and Atari frames."""

    batch: int = 4  # Windows in one call of the model.
    group: int = 432  # Rollouts whose embeddings are held for one pass over the bank.
    tile: int = 64  # Bank sequences that are ruled out, or compared, together.
    tiles: int = 16  # In one embedded chunk of the bank.
    rivals: int = 2  # Rollouts compared with a tile in one product.
    rank: int = 256  # Of the projection that bounds distances from below.


def default_sizes(
    frame_shape: tuple[int, ...], batch: int | None = None, span: Span = PAPER
) -> Sizes:
    """Larger frames and longer windows get smaller sizes, to need no more memory.

    A smaller `batch` than the default also holds fewer rollouts at once.
    """
    sizes = Sizes()
    if not on_cpu():
        sizes = Sizes(batch=32, group=768, tile=212, tiles=16, rivals=16)
    pixels = max(1, math.prod(frame_shape) / math.prod(_ATARI))
    features = max(
        1, perceptual.dimensions(frame_shape) / perceptual.dimensions(_ATARI)
    )
    longer = max(1, span.length / PAPER.length)
    usual = max(1, int(sizes.batch / pixels / longer))
    batch = batch or usual
    return dataclasses.replace(
        sizes,
        batch=batch,
        group=max(3, int(sizes.group / features / longer * min(1, batch / usual))),
        tiles=max(1, int(sizes.tiles / max(pixels, features))),
        rivals=max(1, int(sizes.rivals / features)),
        rank=max(16, int(sizes.rank / features)),
    )
