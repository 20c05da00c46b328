"""Truth beside imagination as a GIF, which any browser, chat or slide can play."""

import functools
import io

import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from wmaudit.dreams.result import DreamResult, Excerpt
from wmaudit.report import figures
from wmaudit.report.dreams.figures import extremes, place, score_name

SIDE, GAP, LINE = 256, 12, 26  # In pixels.
_STEP_MS, _HOLD_MS = 250, 1000  # A clip's last step is held.


def video(result: DreamResult) -> bytes:
    """The filmstrips' windows, then whole rollouts that were drawn at random."""
    clips = extremes(result) + [("At random", clip) for clip in result.clips.random]
    pictures, durations = [], []
    for title, clip in clips:
        steps = range(len(clip.depths))
        pictures += [_picture(result, title, clip, step) for step in steps]
        durations += [_STEP_MS] * (len(steps) - 1) + [_HOLD_MS]
    file = io.BytesIO()
    pictures[0].save(
        file,
        "GIF",
        append_images=pictures[1:],
        save_all=True,
        duration=durations,
        loop=0,
    )
    return file.getvalue()


def _picture(result: DreamResult, title: str, clip: Excerpt, step: int) -> Image.Image:
    picture = Image.new("RGB", (3 * SIDE + 4 * GAP, SIDE + 2 * LINE + GAP), "white")
    pen, top = ImageDraw.Draw(picture), LINE + GAP // 2

    def write(text: str, left: int, top: int, colour: str = figures.INK) -> None:
        pen.text((left, top + LINE // 2), text, colour, _font(), anchor="lm")

    truth, imagined = clip.truth[step], clip.imagined[step]
    flagged = result.flagged(clip)[step]
    score = f"Imagined: {score_name(result)} {clip.score[step]:.3g}"
    panels = {
        "Real": truth,
        score + (", flagged" if flagged else ""): imagined,
        f"Difference: LPIPS {clip.lpips[step]:.2g}": np.maximum(truth, imagined)
        - np.minimum(truth, imagined),
    }
    write(f"{title}: {place(clip)}. Imagined step {clip.depths[step]}", GAP, 0)
    for column, (label, frame) in enumerate(panels.items()):
        left = GAP + column * (SIDE + GAP)
        image = Image.fromarray(frame).resize((SIDE, SIDE), Image.Resampling.NEAREST)
        picture.paste(image, (left, top))
        write(label, left, top + SIDE + GAP // 2)
        if flagged and frame is imagined:
            rim = GAP // 2
            box = (left - rim, top - rim, left + SIDE + rim - 1, top + SIDE + rim - 1)
            pen.rectangle(box, outline=figures.ORANGE, width=rim)
    return picture.quantize(method=Image.Quantize.MAXCOVERAGE)


@functools.cache
def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 14)
