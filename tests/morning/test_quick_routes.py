"""The routes that spare loading the parser and Rich give what those would."""

import io
import sys

import pytest
from rich.text import Text

from anchorwatch_app import cli as command_line
from anchorwatch_app.cli import output, status, status_listing
from support.mornings import cli


@pytest.mark.parametrize(
    "words",
    [
        *([], ["--json"], ["--all"], ["--seen"], ["one"], ["--json", "one", "--seen", "--all"], [""], [" a=b "]),
        *(["status"], ["one", "two"], ["--json", "--json"], ["--js"], ["--json=false"], ["--", "-x"], ["-"], ["-1"]),
        *(["--help"], ["one", "-h"], ["--version"], ["one", "one"], ["--no-all"], ["None"], ['["one"]']),
    ],
)
def test_status_reads_its_words_as_the_parser_does(monkeypatch, words):
    for module in (status, status_listing):
        monkeypatch.setattr(module, "list_sessions", lambda *session, **flags: print(session, flags))
    ran = cli("status", *words)
    monkeypatch.setattr(command_line, "run_if_plain", lambda _: False)
    assert ran == cli("status", *words) and (ran.out or ran.err)


@pytest.mark.parametrize("is_terminal", [True, False])
@pytest.mark.parametrize(
    "env",
    [
        {},
        {"TERM": "xterm-256color"},
        {"TERM": "dumb"},
        {"NO_COLOR": "1"},
        {"FORCE_COLOR": "1"},
        {"TTY_COMPATIBLE": "0"},
    ],
)
def test_lines_are_printed_as_rich_prints_them(monkeypatch, is_terminal, env):
    class Stream(io.StringIO):
        def isatty(self):
            return is_terminal

    for name in ("TERM", *output._COLOUR_SETTINGS):
        monkeypatch.delenv(name, raising=False)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    for text in ("", "\n", "a\n\nb \n", "[red]:smile: 漢 é", "a\tb", "long " * 50 + " " * 100):
        for style in (*output._ANSI_CODES, "italic"):
            parts = [(text, style), (" and", "dim"), ("", "cyan"), (text, "")]
            monkeypatch.setattr(sys, "stdout", ours := Stream())
            output.say_parts(*parts)
            output.say(text, style)
            monkeypatch.setattr(sys, "stdout", richs := Stream())
            output.terminal().print(Text.assemble(*parts), soft_wrap=True)
            output.terminal().print(Text(text, style), soft_wrap=True)
            assert ours.getvalue() == richs.getvalue()
