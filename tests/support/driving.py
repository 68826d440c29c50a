"""Driving the console with keys, and reading its screen."""

import asyncio
import contextlib
import time

from anchorwatch_app.console.app import Console
from support.waiting import HUNG_AFTER_SECONDS


class Operator:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()  # Textual's public export is a picture, not cells.

    @property
    def lines(self):
        return [strip.text for strip in self.strips]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def cursor(self):
        """The selected row, as it is on screen."""
        return "\n".join(line for line in self.lines if line.startswith("▌"))

    async def until(self, condition, what="the condition"):
        give_up = time.monotonic() + HUNG_AFTER_SECONDS
        while not condition():
            assert time.monotonic() < give_up, f"gave up waiting for {what}. The screen:\n{self.text}"
            await asyncio.sleep(0.02)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.text for text in texts), texts)

    async def no_longer_sees(self, text):
        await self.until(lambda: text not in self.text, f"{text!r} to go")

    async def is_on(self, text):
        await self.until(lambda: text in self.cursor, f"the cursor on {text!r}")
        await self.rests()

    async def rests(self):
        """Until nothing is being read."""
        await self.pilot.pause()
        while any(not worker.is_finished for worker in self.app.workers):
            await self.pilot.pause(0.01)
        await self.pilot.pause()

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)

    async def type(self, text):
        await self.pilot.press(*text)

    async def point_at(self, text):
        """The column and line where this text is."""
        await self.sees(text)
        y = next(y for y, line in enumerate(self.lines) if text in line)
        return self.lines[y].index(text), y

    async def click(self, text, times=1):
        await self.pilot.click(offset=await self.point_at(text), times=times)

    async def push(self, button):
        """Tab to a dialog's button, and press it."""
        await self.until(lambda: not self.app.screen.query_one(f"#{button}").disabled, f"the button {button}")
        while self.app.focused.id != button:
            await self.press("tab")
        await self.press("enter")


@contextlib.asynccontextmanager
async def console(store, target=None, *, size=(80, 24), **options):
    async with Console(store, target and str(target), **options).run_test(size=size, notifications=True) as pilot:
        operator = Operator(pilot)
        await operator.rests()
        yield operator
