import dataclasses

import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tests.audit import toys
from wmaudit.audit.attacks.divergence import sketch
from wmaudit.audit.attacks.divergence.bank import Bank
from wmaudit.audit.attacks.divergence.nearest import Search
from wmaudit.nets import perceptual as lpips

LENGTHS = [130, 14, 15, 44, 45, 1, 200, 31, 120]  # 600 frames: three chunks.

HORIZON, HORIZONS = 45, (15, 30, 45)


def brute_force(rollouts, clips):
    """Every sequence of every clip, in float64: `[rollouts, horizons, positions]`."""
    frames = np.asarray(lpips.embed(np.concatenate([c.frames for c in clips])), float)
    rollouts = np.asarray(rollouts, float)
    apart = (rollouts**2).sum(-1)[..., None] + (frames**2).sum(-1)
    apart -= 2 * rollouts @ frames.T
    table = np.full((len(rollouts), len(HORIZONS), len(frames)), np.inf)
    offset = 0
    for clip in clips:
        for h, horizon in enumerate(HORIZONS):
            steps = np.arange(horizon)
            for start in range(offset, offset + len(clip) - horizon + 1):
                table[:, h, start] = apart[:, steps, start + steps].mean(1)
        offset += len(clip)
    return table


def rollouts_for(clips, rng):
    joined = np.concatenate([clip.frames for clip in clips]) / 255
    # Exact copies, the bank's two ends and copies that cross from clip to clip...
    copies = [joined[s : s + HORIZON] for s in (0, 100, 129, 204, 250, 440, 555)]
    # ...then blurred copies, and play that is not in the bank.
    noisy = [rng.normal(copy, 0.05) for copy in copies[:4]]
    fresh = [toys.episode(rng, HORIZON)[0] / 255 for _ in range(5)]
    return lpips.embed(np.float32(copies + noisy + fresh))


@pytest.mark.parametrize("kind", ["play", "noise", "still"])
def test_search_is_brute_force(kind):
    rng = np.random.default_rng(1)
    clips = [toys.clip(rng, length) for length in LENGTHS]
    for clip in clips:
        if kind == "noise":  # No subspace fits, so little is ruled out.
            clip.frames[:] = rng.integers(256, size=clip.frames.shape)
        if kind == "still":  # Every sequence ties.
            clip.frames[:] = clips[0].frames[0]
    rollouts = rollouts_for(clips, rng)
    search = Search(Bank(clips), toys.SIZES, HORIZONS)

    first = search.nearest(rollouts, 13)
    again = search.nearest(rollouts[::-1], 16)  # With the sketches of the first.

    table = brute_force(rollouts, clips)
    for found, expected in ((first, table[:13]), (again, table[::-1])):
        np.testing.assert_allclose(found.distance, expected.min(-1), atol=3e-6)
        there = np.take_along_axis(expected, np.array(found.position)[..., None], -1)
        np.testing.assert_allclose(there[..., 0], expected.min(-1), atol=3e-6)


def test_search_does_not_depend_on_its_sizes(monkeypatch):
    monkeypatch.setattr("wmaudit.audit.attacks.divergence.nearest._KEPT_BYTES", 1)
    rng = np.random.default_rng(2)
    clips = [toys.clip(rng, length) for length in LENGTHS]
    rollouts = rollouts_for(clips, rng)
    other = dataclasses.replace(toys.SIZES, tile=64, tiles=4, rivals=32, rank=2)

    usual, changed = (
        Search(Bank(clips), sizes, HORIZONS).nearest(rollouts, 16).distance
        for sizes in (toys.SIZES, other)
    )

    np.testing.assert_allclose(usual, changed, atol=3e-6)


@pytest.mark.parametrize("seed", range(3))
def test_sketches_bound_distances_and_are_exact_inside_the_subspace(seed):
    rng = np.random.default_rng(seed)
    layout = ((3, 4), (2, 9))
    inside = np.float32(rng.normal(size=(20, 4)) @ rng.normal(size=(4, 30)) + 1)
    points = np.concatenate([inside, np.float32(rng.normal(size=(20, 30)))])

    short = sketch.sketch(sketch.fit(inside, 4), jnp.asarray(points), layout)

    bound, true = (cdist(x, x, "sqeuclidean") for x in (short, points))
    assert (bound <= true + 1e-3).all()
    np.testing.assert_allclose(bound[:20], true[:20], atol=1e-3)


def test_bank_positions_lead_back_to_their_clips():
    rng = np.random.default_rng(0)
    clips = [toys.clip(rng, 3, "a", start=7), toys.clip(rng, 4, "b", start=20)]
    bank = Bank(clips)

    assert bank.room(np.arange(9)).tolist() == [3, 2, 1, 4, 3, 2, 1, 0, 0]
    found = bank.sequence(4, 2)
    assert (found.place.source, found.place.start) == ("b", 21)
    np.testing.assert_array_equal(found.frames, clips[1].frames[1:3])
    np.testing.assert_array_equal(found.frames, bank.frames(np.array([4, 5])))
