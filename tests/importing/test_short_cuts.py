"""What makes an import fast must never change an answer."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from anchorwatch.model import secrets
from anchorwatch.model.secrets import passwords
from anchorwatch.model.sieve import Sieve
from anchorwatch.shell.parsing import parse, parsing_ahead

PARTS = [
    *"aKis?é密ſ \n",
    ".",
    r"\w",
    r"\W",
    r"\s",
    r"\d",
    "[^a]",
    "[^a-zé]",
    r"[^\w]",
    "[h-ÿ]",
    r"\b",
    "^",
    "$",
    "(?<=a)",
]
patterns = st.recursive(
    st.sampled_from(PARTS).map(lambda part: re.escape(part) if part == "?" else part),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["{}{}", "(?:{}|{})", "({}){{2,3}}{}", "(?!{}){}", "(?:{})*{}", "(?i:{}){}"]),
        inner,
        inner,
    ),
    max_leaves=5,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    patterns,
    st.sampled_from([0, re.IGNORECASE, re.MULTILINE]),
    st.lists(st.text("aAkKKiIİısSſéÉ密٣1? \n\x1c\ud800", max_size=5), min_size=20),
)
def test_a_sieve_lets_every_match_through(pattern, flags, texts):
    sieve = Sieve([pattern], flags)

    assert all(sieve.may_match(text) for text in texts if re.search(pattern, text, flags))


def test_it_rules_out_ordinary_text():
    text = "Compiled 12 files; 40 tests passed, and the token count is fine."

    assert not secrets._ANY.may_match(text) and not passwords._ANY_RULE.may_match(text)


def test_commands_parse_together_as_they_do_alone():
    lines = [
        "cd 目录 && ls | head",
        "cat <<EOF > a\né\nEOF",
        "echo 'open",
        "cat <<X\nno end",
        "a }\n{ b",
        "ls \\",
        "# only",
    ]
    lines += ["echo shut'", "x; y &", "if a; then", "b; fi", "git commit -m \"$(cat <<'E'\nFix\nE\n)\""]

    def read():
        return [[(each.words, each.cwd, each.redirects, each.in_background) for each in parse(line)] for line in lines]

    alone = read()
    with parsing_ahead(lines):
        assert read() == alone
