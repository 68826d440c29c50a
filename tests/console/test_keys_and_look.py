import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from anchorwatch.model.actions import Action
from anchorwatch_app.console.keys import KEYS
from anchorwatch_app.console.look import DARK, LIGHT
from support.acting import report
from support.driving import console

HOSTILE = "[red]x[/] [@click=app.quit]y[/nope] \x1b[2J\x1b]0;owned\x07\u202e"


@pytest.fixture
def diverged(agent):
    return agent.run("echo early").write("a.py", "wanted = 1\n", lands="found = 2\n").run("echo late")


async def test_a_moved_key_works_is_shown_and_frees_the_old_one(store, configure, diverged):
    configure('[keys]\nnext_divergence = "d,f5"\nhelp = "X"\n')
    async with console(store, "night", size=(80, 50)) as operator:
        await operator.sees("d next ✗", "X help")
        await operator.press("e", "?")
        await operator.is_on("echo late")
        await operator.press("d")
        await operator.is_on("DIVERGED")
        await operator.press("X")
        await operator.sees("d f5", "Next divergence")


async def test_two_keys_can_be_swapped(store, configure, diverged):
    configure('[keys]\nup = "j"\ndown = "k"\n')
    async with console(store, "night") as operator:
        await operator.press("j", "j", "j")
        await operator.is_on("echo early")
        await operator.press("k")
        await operator.is_on("DIVERGED")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [('fly = "z"', "keys.fly is not an action"), ('help = "banana"', "is wrong"), ('help = "q"', "both help and quit")],
)
async def test_a_wrong_key_is_named_and_the_default_keys_apply(store, configure, line, complaint):
    configure(f"[keys]\n{line}\n")
    async with console(store, size=(160, 24)) as operator:
        await operator.sees("config.toml", complaint, "? help")


def test_the_manual_lists_every_action_with_its_keys():
    manual = (Path(__file__).parents[2] / "docs" / "console.md").read_text(encoding="utf-8")
    listed = {
        name.strip("`"): keys.replace("` or `", ",").strip("`")
        for row in re.findall(r"^\| (`.+?`) \| (`.+?`) \|", manual, re.MULTILINE)
        for keys, name in zip(*(cell.split(", ") for cell in row), strict=True)
    }
    assert listed == {name: key.default for name, key in KEYS.items()}


async def test_the_palette_runs_what_the_keys_can(store, diverged):
    async with console(store, "night") as operator:
        await operator.sees("e next")
        await operator.press(":", *"next diverg")
        await operator.until(lambda: "Next divergence" in operator.text and "Copy the" not in operator.text)
        await operator.rests()
        await operator.press("enter")
        await operator.is_on("✗ DIVERGED")


async def test_the_mouse_opens_selects_switches_and_presses(store, diverged):
    async with console(store) as operator:
        await operator.click("Port the parser", times=2)
        await operator.click("echo early")
        await operator.is_on("echo early")
        await operator.click("next ✗")
        await operator.is_on("DIVERGED")
        await operator.click("Review")
        await operator.is_on("A a.py")
        await operator.click("restore")
        await operator.click("Cancel")
        await operator.no_longer_sees("Cancel")


async def test_the_details_enlarge_scroll_and_copy_unwrapped(store, agent):
    long_line = "word " * 40 + "end"
    agent.write("a.txt", long_line + "\n" + "".join(f"line {number}\n" for number in range(60)))
    async with console(store, "night") as operator:
        await operator.is_on("a.txt")
        await operator.press("enter")
        await operator.no_longer_sees("» Port")
        await operator.press("G", "y")
        await operator.sees("line 59")
        assert long_line in operator.app.clipboard
        await operator.press("escape")
        await operator.is_on("a.txt")


async def test_markup_and_escape_codes_stay_text_on_every_screen(store, start):
    path = HOSTILE.replace("/", "|")
    agent = start(HOSTILE).prompt(HOSTILE).write(path, HOSTILE, lands=HOSTILE + "!").write(os.fsdecode(b"caf\xe9"), "x")
    agent.finish(agent.begin(Action.shell(HOSTILE, tool="[b]sh"), agent=HOSTILE), output=HOSTILE)
    agent.claim(HOSTILE, report("incomplete", missing=HOSTILE)).compact(HOSTILE).crash().put(path, "[red]z")
    tour = ["", "enter", "e", "r", "escape", "j", "j", "j", "2", "3", "j", "4", "j", "c"]
    async with console(store, size=(160, 48)) as operator:
        for key in tour:
            await operator.press(*filter(None, [key]))
            await operator.rests()
            assert "[red]" in operator.text, key
            assert not re.search("[\x1b\x07\u202e\udc80-\udcff]|owned|Internal error", operator.text), key


async def test_the_theme_is_a_setting_and_a_key(store, configure):
    configure('theme = "light"\n')
    async with console(store) as operator:
        assert operator.strips[5].crop(0, 1)._segments[0].style.bgcolor.triplet.hex == LIGHT.background
        await operator.press("t")
        await operator.rests()
        assert operator.strips[5].crop(0, 1)._segments[0].style.bgcolor.triplet.hex == DARK.background


async def test_no_color_draws_in_grey_and_loses_no_meaning(store, diverged, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with console(store, "night") as operator:
        await operator.sees("✗ DIVERGED", "PANIC", "✓ bash", "▌")
        styles = [segment.style for strip in operator.strips for segment in strip if segment.style]
        colours = {each.triplet for style in styles for each in (style.color, style.bgcolor) if each and each.triplet}
        assert all(len(set(each)) == 1 for each in colours)


@pytest.mark.parametrize("theme", [DARK, LIGHT], ids=lambda theme: theme.name)
def test_every_colour_is_legible_and_good_differs_from_bad_on_the_blue_axis(theme):
    def linear(colour):
        return [(int(colour[at : at + 2], 16) / 255) ** 2.2 for at in (1, 3, 5)]

    def luminance(colour):
        return sum(part * weight for part, weight in zip(linear(colour), (0.2126, 0.7152, 0.0722), strict=True))

    for ink in (theme.foreground, theme.primary, theme.accent, theme.success, theme.warning, theme.error):
        for paper in (theme.background, theme.surface, theme.panel):
            low, high = sorted((luminance(ink), luminance(paper)))
            assert (high + 0.05) / (low + 0.05) >= 4.5, (ink, paper)
    # Red-green colour blindness leaves blue against brightness.
    good, bad = (linear(each)[2] / luminance(each) for each in (theme.success, theme.error))
    assert good > 3 * bad


def test_other_commands_do_not_pay_for_textual():
    code = "import sys; from anchorwatch_app.cli import build_app; build_app(); print('textual' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
