"""Making text from agents and file names safe to show."""

import re

_ESCAPE_SEQUENCES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
# Controls, bidirectional overrides, line separators and the surrogates of names that are not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_TO_THE_PERSON = (
    (re.compile(r"\bthe operator's"), "your"),
    (re.compile(r"\bthe operator has\b"), "you have"),
    (re.compile(r"\bthe operator\b(?! is| says)"), "you"),
    (re.compile(r"\bThe operator (?=\w+ed\b|let\b)"), "You "),
    (re.compile(r"(?<![\w./-])anchor (?=\d)"), "action "),  # Not the option `--anchor 5`, nor a path.
)


def printable(text: str) -> str:
    """The text with nothing left that a terminal would act on. Newlines and tabs stay."""
    return _UNPRINTABLE.sub("\ufffd", _ESCAPE_SEQUENCES.sub("", text).replace("\r\n", "\n"))


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(printable(text[: limit * 8]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def plural(count: int, noun: str, many: str = "") -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def for_you(text: str) -> str:
    """One of our own sentences, as the person reads it. Records say "the operator" and "anchor"."""
    for third_person, second in _TO_THE_PERSON:
        text = third_person.sub(second, text)
    return text
