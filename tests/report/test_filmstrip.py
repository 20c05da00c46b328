import numpy as np
import pytest

from wmaudit.report.filmstrip import Strip, filmstrips


def drawn(height, width):
    strip = Strip(
        title="A strip",
        rows=dict.fromkeys("ab", np.zeros((10, height, width, 3), np.uint8)),
        steps=range(10),
        values=[0.0] * 10,
        value_name="error",
        flagged=[step == 3 for step in range(10)],
    )
    return filmstrips([strip]).axes[0]


@pytest.mark.parametrize("shape", [(64, 64), (210, 160), (32, 96), (720, 1280)])
def test_an_outline_fits_its_frame_and_frames_keep_their_proportions(shape):
    axes = drawn(*shape)

    (outline,) = axes.patches
    left, right, bottom, top = axes.images[-1].get_extent()
    pixels = np.asarray(axes.images[-1].get_array())
    edges = np.flatnonzero(np.diff(pixels[0, :, 0] == 0, prepend=False))
    start, end = left + (right - left) * edges[6:8] / pixels.shape[1]
    box = outline.get_bbox()
    assert box.extents == pytest.approx((start, top, end, bottom), abs=0.02)
    assert box.height / box.width == pytest.approx(shape[0] / shape[1])
    assert len(pixels) <= 256
