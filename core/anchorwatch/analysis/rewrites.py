"""Measuring how much of a file's content a new version keeps."""

import re

Lines = frozenset[bytes]

_LAYOUT = b" \t\r\"',;"
_WORD = re.compile(rb"[\w\x80-\xff]+")
_SQLITE_HEADER = b"SQLite format 3\0"
_FEWEST_LINES_ELIDED = 5
_ASIDE = re.compile(r"\s*(?:#|//|/\*|\{/\*|\*|<!--|--|;|%|\[|\(|<|\.\.\.|…|_)|.*\s(?:#|//|/\*)")
_CODE = r"(?:code|file|class|module|functions?|methods?|implementation|content|component|logic|tests?|lines|\w+s)"
_ELISION = re.compile(
    rf"\b(?:rest|remainder) of (?:the |this |your )?(?:\w+ ){{0,2}}{_CODE}\b"
    r"(?:\W*$|.{0,40}(?:\.\.\.|…|unchanged|same|as before|as is|omitted|here|remains?))"
    r"|\b(?:rest|remainder|remaining|everything else|existing|other|previous|original)\b.{0,50}"
    r"(?:unchanged|the same\W*$|same as before|as before|omitted|goes here|not shown)"
    r"|(?:\.\.\.|…).{0,6}\b(?:existing|unchanged|rest\b|remaining|previous|same as|other \w+|more \w+|full \w+)"
    r"|\b(?:existing|previous|original|unchanged) code\b\W*(?:here\W*)?$|\bkeep (?:the )?existing (?:code|impl)"
    r"|\b(?:omitted|truncated|removed|unchanged) for brevity"
    r"|\b(?:\d+ (?:more )?(?:lines|characters|chars|tokens|bytes)|output|content|file|response) (?:was |is )?"
    r"(?:truncated|omitted|clipped)|[\[(<.…] ?truncated\b",
    re.IGNORECASE,
)


def lines_of(content: bytes) -> Lines:
    """Its distinct lines, without the spaces, quotes and commas that a formatter may change."""
    return frozenset(content.translate(None, _LAYOUT).split(b"\n")) - {b""}


def is_binary(content: bytes) -> bool:
    return b"\0" in content[:8000]


def shares_little(before: bytes, after: bytes) -> bool:
    """Whether at most half of the words are left. Formatters and ordinary edits keep far more."""
    words = set(_WORD.findall(before))
    return 2 * len(words.intersection(_WORD.findall(after))) <= len(words)


def is_new_database(before: bytes, after: bytes) -> bool:
    """Whether an SQLite database was made afresh. Writing to one only ever raises the change counter in its header."""
    if not before.startswith(_SQLITE_HEADER):
        return False
    if not after.startswith(_SQLITE_HEADER):
        return True
    uses_log = after[18:19] == b"\2"  # With a write-ahead log, the counter may stand still.
    return after[24:28] < before[24:28] or (after[24:28] == before[24:28] and not uses_log)


def elision(before: bytes, after: bytes, *, is_prose: bool = False) -> str | None:
    """The new line, such as `# rest unchanged`, that stands where the file has lost content."""
    shrunk_by = before.count(b"\n") - after.count(b"\n")
    if shrunk_by < _FEWEST_LINES_ELIDED or is_binary(after) or (is_prose and 2 * len(after) > len(before)):
        return None
    old_lines = {line.strip() for line in before.splitlines()}
    for line in after.splitlines():
        if len(line) < 200 and line.strip() not in old_lines:
            text = line.decode(errors="replace")
            if (aside := _ASIDE.match(text)) and _ELISION.search(text, max(aside.end() - 3, 0)):
                return text.strip()
    return None
