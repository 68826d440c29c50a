"""The demo's first scenes as an animated picture."""

import asyncio
import io
import time
from itertools import pairwise

from picture import png
from PIL import Image

from anchorwatch_app.demo.console import DemoConsole
from support.driving import Operator

_FRAME_SECONDS, _SPEED, _LONGEST_FRAME_MS = 0.4, 1.5, 2600
_LAST_WORDS = "All three are restored"


async def record(app: DemoConsole, size: tuple[int, int]) -> list[tuple[list, float]]:
    """Each new screen, with when it came. The story's own prompts are obeyed."""
    frames: list[tuple[list, float]] = []
    async with app.run_test(size=size) as pilot:
        operator, shown = Operator(pilot), ""
        while _LAST_WORDS not in shown:
            await asyncio.sleep(_FRAME_SECONDS)
            await operator.rests()
            if operator.text != shown and "DEMO" in operator.text:
                frames.append((operator.strips, time.monotonic()))
                shown = operator.text
            if "Press r to restore" in shown:
                await asyncio.sleep(4)
                await operator.press("space")
    return frames


def gif(frames: list[tuple[list, float]], border: str) -> bytes:
    images = [Image.open(io.BytesIO(png(strips, border))).convert("RGB") for strips, _ in frames]
    images = [each.resize((each.width * 3 // 4, each.height * 3 // 4), Image.Resampling.LANCZOS) for each in images]
    sample = Image.new("RGB", (images[0].width, images[0].height * len(images[::4])))
    for place, image in enumerate(images[::4]):
        sample.paste(image, (0, place * image.height))
    palette = sample.quantize(96, Image.Quantize.FASTOCTREE)  # One for all, so that a frame holds only what changed.
    first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in images)
    times = [at for _, at in frames]
    lengths = [min(_LONGEST_FRAME_MS, round((end - start) * 1000 / _SPEED)) for start, end in pairwise(times)]
    first.save(out := io.BytesIO(), "GIF", save_all=True, append_images=rest, duration=[*lengths, 4000], loop=0)
    return out.getvalue()
