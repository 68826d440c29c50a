"""Whether an agent's closing message leaves a question for the operator."""

import re

from anchorwatch.model.languages.phrases import phrase
from anchorwatch.model.text import one_line

_LONGEST, _READ = 1000, 4000
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_QUESTION = re.compile(r"(?:[^.!?。！？\n]|[.!?](?=\w)){0,500}[?？](?=[\s*_)）]|$|[^\x00-\x7f])")
_CHOICE = re.compile(r"\s*(?:[-*•]|\(?\w[.)]|(?:\*\*|option |\*\*option )\w\b)", re.IGNORECASE)
_LAST_PARAGRAPHS = 2


def question_in(message: str) -> str:
    """From the paragraph that asks to the end, with its choices. Empty if it asks nothing, or only offers more."""
    paragraphs = re.split(r"\n\s*\n", message.strip()[-_READ:])
    prose = re.split(r"\n\s*\n", _CODE.sub(lambda found: re.sub(r"\S", "_", found[0]), message.strip()[-_READ:]))
    # The choices may stand between the question and the end, and so may one closing remark.
    candidates = [place for place, text in enumerate(prose) if not _CHOICE.match(text)][-_LAST_PARAGRAPHS:]
    for place in range(candidates[0] if candidates else 0, len(prose)):
        if _asks(prose[place]):
            question, choices = (
                " ".join(paragraphs[place:]),
                " ".join(paragraphs[_start_of_choices(prose, place) : place]),
            )
            return one_line(f"{question} ({choices})" if choices else question, _LONGEST)
    return ""


def _start_of_choices(paragraphs: list[str], asking: int) -> int:
    """Of the list just before a question that has none of its own, with the words that lead in to it."""
    start = asking
    if not any(map(_has_choices, paragraphs[asking:])):
        while start and _has_choices(paragraphs[start - 1]):
            start -= 1
    has_lead_in = 0 < start < asking and paragraphs[start - 1].rstrip(" *").endswith((":", "："))
    return start - 1 if has_lead_in else start


def _has_choices(paragraph: str) -> bool:
    return any(map(_CHOICE.match, paragraph.splitlines()))


def _asks(paragraph: str) -> bool:
    if phrase("asks").search(paragraph):
        return True
    asking = (line for line in paragraph.splitlines() if "?" in line or "？" in line)
    lines = [line for line in asking if not line.lstrip().startswith((">", "#", "|"))]
    return any(_is_open(found, line) for line in lines for found in _QUESTION.finditer(line))


def _is_open(question: re.Match[str], line: str) -> bool:
    rest = line[question.end() :].strip(" *_)）")
    if rest and not (_QUESTION.search(rest) or phrase("chooses").search(question[0])):
        return False  # The agent has answered it itself.
    return not phrase("offers").search(question[0]) or bool(phrase("alternative").search(question[0]))
