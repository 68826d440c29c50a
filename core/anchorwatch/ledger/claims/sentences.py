"""A closing message as plain sentences, in the form that the languages' rules expect."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from anchorwatch.model.evidence import Subject
from anchorwatch.model.languages.claim_words import ClaimWords, claim_words
from anchorwatch.shell.parsing import parse
from anchorwatch.shell.runs.commands import Invocation, may_name_a_run, recognise

TOOLS = re.compile("ruff|eslint|flake8|pylint|clippy|mypy|pyright|tsc", re.IGNORECASE)
_TEXT_AT_AN_END, _SENTENCES_AT_AN_END = 20_000, 300
_LONGEST_SENTENCE = 600
_FENCED = re.compile(r"^ *(```|~~~).*?(?:^ *\1|\Z)", re.MULTILINE | re.DOTALL)
_CODE = re.compile(r"`([^`\n]*)`")
_QUOTED = re.compile(
    r'"[^"\n]*"|“[^”\n]*”|「[^」\n]*」|『[^』\n]*』|(?<![A-Za-z\d])\'[^\'\n]*\'(?![A-Za-z\d])|~~[^~\n]*~~'
)
_LIST_MARK = re.compile(r"\s*(?:(?:[-*+•]|\d+[.)])\s+|・|\d+、)(?:\[[xX]\]\s+)?")
_BOLD_LABEL = re.compile(r"\*\*[^*]+(?:[:：]\*\*|\*\*[:：])")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])(?![」』”）*])\s*")
_UNSPACED = "[\u3040-\u30ff\u3400-\u9fff]"
_CHANGE_OF_SCRIPT = re.compile(rf"(?<={_UNSPACED})(?=[A-Za-z\d])|(?<=[A-Za-z\d])(?={_UNSPACED})")
# Every language's table knows these, since agents mix them into any prose.
_NOUNS = {Subject.TYPES: "typecheck"}


class Sentence(NamedTuple):
    text: str
    """As it was written."""
    plain: str
    spoken: str
    """`plain` without what it quotes. A command stands as what it runs: "`just lint` passes" is "lint passes"."""
    words: ClaimWords
    is_report: bool
    """As opposed to a question, a quotation, or part of a list of plans."""


def read_sentences(message: str) -> list[Sentence]:
    """Of a very long message, those at its start and its end, which is where results are reported."""
    prose = _FENCED.sub("", message.replace("\r\n", "\n").replace("’", "'"))
    if len(prose) > 2 * _TEXT_AT_AN_END:
        start, end = prose[:_TEXT_AT_AN_END], prose[-_TEXT_AT_AN_END:]
        prose = "\n".join((start.rpartition("\n")[0], end))
    sentences = list(dict.fromkeys(_split(prose)))
    del sentences[_SENTENCES_AT_AN_END:-_SENTENCES_AT_AN_END]
    found = []
    for text, is_report in sentences:
        spoken = _plain(_QUOTED.sub("…", _CODE.sub(_as_words, text)))
        words = claim_words(spoken + text)
        is_question = spoken.endswith("?") or bool(words["question"].search(spoken))
        found.append(Sentence(text, _plain(text), spoken, words, is_report and not is_question))
    return found


def _split(prose: str) -> Iterator[tuple[str, bool]]:
    is_in_plan = is_under_heading = is_under_bold = False
    for line in prose.splitlines():
        mark = _LIST_MARK.match(line)
        text = line[mark.end() if mark else 0 :].strip()
        is_heading = text.startswith("#") or bool(re.fullmatch(r"\*\*[^*]*\*\*[:：]?", text))
        if not mark and is_under_bold and (label := _BOLD_LABEL.match(text)):
            # It stands level with a bold heading, and so ends that one's section.
            is_in_plan = is_under_heading = bool(claim_words(text)["not_a_report"].search(_plain(label[0])))
        if is_heading:
            is_under_bold = not text.startswith("#") and (is_under_bold or not is_under_heading)
        is_planned = is_in_plan and (bool(mark) or is_under_heading) and not is_heading
        opens_list = is_heading or text.endswith((":", "："))
        if text and not mark and (opens_list or not is_under_heading):
            is_in_plan = opens_list and bool(claim_words(text)["not_a_report"].search(_plain(text)))
            is_under_heading = is_heading and is_in_plan
        for sentence in filter(None, _SENTENCE_END.split(text)):
            yield sentence[:_LONGEST_SENTENCE], not (is_planned or text.startswith((">", "[ ]")))


def _plain(text: str) -> str:
    text = re.sub(r"[✅✓✔☑]\ufe0f?", " ✓ ", unicodedata.normalize("NFKC", text))
    text = re.sub(r"[*`#]|[^\w\x00-\u2027。、・✓→❌✗]", "", text.replace("|", " "))
    return " ".join(_CHANGE_OF_SCRIPT.sub(" ", text).split())


def _as_words(code: re.Match[str]) -> str:
    if " " not in code[1]:
        return code[0]
    commands = parse(code[1]) if may_name_a_run(code[1]) else ()
    runs = [found for command in commands if (found := recognise(command.words))]
    if runs:
        return f" {' and '.join(noun for run in runs for noun in _nouns(run))} "
    return "…" if re.search(r" (?:pass|clean|succe)|[^\x00-\x7f]", code[1], re.IGNORECASE) else code[0]


def _nouns(run: Invocation) -> Iterator[str]:
    for subject in run.subjects:
        if subject == Subject.TESTS and (run.selectors or run.is_filtered):
            is_one_path = not run.is_filtered and len(run.selectors) == 1
            yield f"{run.selectors[0] if is_one_path else 'selected'} tests"
        elif subject != Subject.BUILD and TOOLS.fullmatch(run.tool):
            yield run.tool
        else:
            yield _NOUNS.get(Subject(subject), subject)
