"""Finding the placeholder, such as `# rest unchanged`, that a model wrote in place of a file's content."""

import re

from anchorwatch.model.languages import languages

_FEWEST_LINES_ELIDED = 5
_LONGEST_PLACEHOLDER = 200
_ASIDE = re.compile(r"\s*(?:#|//|/\*|\{/\*|\*|<!--|--|;|%|\[|\(|<|\.\.\.|…|_)|.*\s(?:#|//|/\*)")
_LONGEST_MARKER = len("...")
_QUOTES = ('"', "'", "`")


def elision(before: bytes, after: bytes, *, is_prose: bool = False) -> str | None:
    """The new line that stands where the file has lost content."""
    shrunk_by = before.count(b"\n") - after.count(b"\n")
    is_binary = b"\0" in after[:8000]
    if shrunk_by < _FEWEST_LINES_ELIDED or is_binary or (is_prose and 2 * len(after) > len(before)):
        return None
    old_lines = {line.strip() for line in before.splitlines()}
    for line in after.splitlines():
        if len(line) < _LONGEST_PLACEHOLDER and line.strip() not in old_lines:
            text = line.decode(errors="replace")
            if _is_placeholder(text):
                return text.strip()
    return None


def _is_placeholder(line: str) -> bool:
    aside = _ASIDE.match(line)
    for language in languages():
        if not language.script.search(line):
            continue
        phrases = language.elisions
        # The marker is searched too, since dots or a bracket may be part of the phrase.
        if aside and phrases.in_comment.search(line, max(aside.end() - _LONGEST_MARKER, 0)):
            return True
        if aside and phrases.alone.fullmatch(line, aside.end()):
            return True
        if not line.lstrip().startswith(_QUOTES) and phrases.alone.fullmatch(line):
            return True
    return False
