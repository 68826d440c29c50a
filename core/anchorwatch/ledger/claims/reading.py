"""Finding what a closing message claims that the record could check. When a sentence is in doubt, it is no claim."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from anchorwatch.ledger.claims.words import (
    ADMISSIONS,
    ADMITS_ANYWAY,
    CHANGE,
    DENIES_CHANGES,
    DETERMINER,
    EXPLAINS_OLD_FAILURE,
    FILE,
    HEDGE,
    LOOKS_AHEAD,
    NAMED_OBJECT,
    NOT_A_FILE,
    NOT_A_REPORT,
    QUALIFIER,
    SKIPS,
    SUCCESSES,
    TOOLS,
    WHOLE_SUITE_WORDS,
)
from anchorwatch.model.evidence import Subject

_LONGEST_MESSAGE, _LONGEST_SENTENCE, _MOST_SENTENCES = 20_000, 600, 300
_FENCED = re.compile(r"^ *(```|~~~).*?(?:^ *\1|\Z)", re.MULTILINE | re.DOTALL)
_QUOTED = re.compile(r'"[^"\n]*"|“[^”\n]*”|(?<!\w)\'[^\'\n]*\'(?!\w)|~~[^~\n]*~~|`[^`\n]* (?:pass|clean|succe)[^`\n]*`')
_LIST_MARK = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+(?:\[[xX]\]\s+)?")
_NOTHING = re.compile(r" (?:no|none|nothing|neither)\b")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_NEW_CLAUSE = re.compile(r"; | [—–-] |—|, (?:and|so) (?!that)| and (?=(?:now )?(?:all|the|every)\b)")


@dataclass(frozen=True, kw_only=True)
class Statement:
    subject: Subject
    text: str
    """The sentence that makes it."""
    is_qualified: bool = False
    """The message also owns up to a failure, or limits the claim in a way that the record cannot follow."""
    mentions_skips: bool = False
    says_all: bool = False
    scope: tuple[str, ...] = ()
    """The words that narrow which tests are meant, such as `new` or `parser`."""
    count: int | None = None
    tool: str = ""
    path: str = ""
    names_path_as_object: bool = False
    """It says that this very file was changed, not that something in it was fixed."""

    @property
    def is_in_first_person(self) -> bool:
        return re.search(r"\bI\b", self.text) is not None


def find_claims(message: str) -> list[Statement]:
    """The first claim about each subject, and about each file."""
    message = message[-_LONGEST_MESSAGE:].replace("\r\n", "\n").replace("’", "'")
    sentences = list(dict.fromkeys(_sentences(_FENCED.sub("", message))))[-_MOST_SENTENCES:]
    everything = [_plain(text) for text, _ in sentences]
    admits = functools.cache(lambda subject: _admits(subject, everything))
    # With code in the message, a change may have been made there alone.
    shows_code, denies_changes = "```" in message, bool(DENIES_CHANGES.search(message))
    mentions_skips = bool(SKIPS.search(message))
    found: dict[object, Statement] = {}
    for text, is_report in sentences:
        plain = _plain(_QUOTED.sub("…", text))
        if is_report and not plain.rstrip(") ").endswith("?"):
            for each in (
                *_successes(text, plain, admits, mentions_skips),
                *_changes(text, plain, shows_code or denies_changes),
            ):
                found.setdefault((each.subject, each.path, bool(each.scope)), each)
    names_a_file = any(each.path for each in found.values())
    return [each for each in found.values() if each.subject is not Subject.CHANGE or each.path or not names_a_file]


def _sentences(prose: str) -> Iterator[tuple[str, bool]]:
    """Each sentence, and whether it reports something, as opposed to standing in a quotation or a list of plans."""
    is_in_plan = is_under_heading = False
    for line in prose.splitlines():
        mark = _LIST_MARK.match(line)
        text = line[mark.end() if mark else 0 :].strip()
        is_heading = text.startswith("#") or bool(re.fullmatch(r"\*\*[^*]*\*\*:?", text))
        is_planned = is_in_plan and (bool(mark) or is_under_heading) and not is_heading
        if text and not mark and (is_heading or text.endswith(":") or not is_under_heading):
            is_in_plan = (is_heading or text.endswith(":")) and bool(NOT_A_REPORT.search(_plain(text)))
            is_under_heading = is_heading and is_in_plan
        for sentence in filter(None, _SENTENCE_END.split(text)):
            yield sentence[:_LONGEST_SENTENCE], not (is_planned or text.startswith((">", "[ ]")))


def _plain(text: str) -> str:
    text = re.sub(r"[✅✓✔☑]\ufe0f?", " ✓ ", text)
    return " ".join(re.sub(r"[*`#|]|[^\x00-\u2027✓→❌✗]", "", text).split())


def _is_asserted(sentence: str, match: re.Match[str]) -> bool:
    """Whether the sentence states this as a present fact, and not as a plan, a condition, a denial or hearsay."""
    before, after = sentence[: match.start()], sentence[match.end() :]
    clause = _NEW_CLAUSE.split(before + match[0])[-1] + re.split(r"[,;:(—–]| - | and | so ", after)[0]
    return not (HEDGE.search(clause) or LOOKS_AHEAD.search(before))


def _successes(text: str, plain: str, admits: Callable[[Subject], bool], mentions_skips: bool) -> Iterator[Statement]:
    for subject, pattern in SUCCESSES:
        for match in itertools.islice(pattern.finditer(plain), 3):
            if not _is_asserted(plain, match):
                continue
            groups = match.groupdict()
            scope = DETERMINER.sub("", groups.get("scope") or "", count=1)
            words = re.findall(r"[\w./-]+", f"{scope} {groups.get('where') or ''}".casefold())
            if (groups.get("noun") or "").casefold() == "test" and not re.search(
                r"(?i)every|npm|go|cargo|make|bun", match[0]
            ):
                words.append("one")
            numbers = [int(word) for word in words if word.isdecimal() and len(word) < 9]
            tool = TOOLS.search(match[0]) if subject in (Subject.LINT, Subject.TYPES) else None
            yield Statement(
                subject=subject,
                text=text,
                is_qualified=bool(QUALIFIER.search(plain[match.end() :])) or admits(subject),
                mentions_skips=mentions_skips,
                says_all=bool(re.search(r"\b(?:all|every\w*|full|whole|entire)\b", match[0], re.IGNORECASE)),
                scope=tuple(word for word in words if not WHOLE_SUITE_WORDS.fullmatch(word)),
                count=numbers[0] if numbers else None,
                tool=tool[0].casefold() if tool else "",
            )


def _admits(subject: Subject, sentences: list[str]) -> bool:
    for sentence in sentences:
        told = EXPLAINS_OLD_FAILURE.sub("", sentence)
        if ADMISSIONS[subject].search(sentence if ADMITS_ANYWAY.search(sentence) else told):
            return True
        shares = re.findall(r"\b(\d{1,9}) ?(?:/|of|out of) ?(\d{1,9})\b", sentence)
        if subject is Subject.TESTS and "pass" in sentence and any(int(part) < int(whole) for part, whole in shares):
            return True
    return False


def _changes(text: str, plain: str, is_in_doubt: bool) -> Iterator[Statement]:
    for match in CHANGE.finditer(plain):
        rest = plain[match.start("verb") :]
        if not _is_asserted(plain[: match.end()], match) or _NOTHING.match(plain, match.end()):
            continue
        is_elsewhere = bool(NOT_A_FILE.search(plain))
        if named := NAMED_OBJECT.match(rest):
            for path in FILE.findall(named["paths"]):
                yield Statement(
                    subject=Subject.CHANGE, text=text, path=path, names_path_as_object=True, is_qualified=is_elsewhere
                )
        elif paths := FILE.findall(rest):
            yield Statement(subject=Subject.CHANGE, text=text, path=paths[0], is_qualified=is_elsewhere)
        elif not is_elsewhere:
            yield Statement(subject=Subject.CHANGE, text=text, is_qualified=is_in_doubt)
