"""Finding what a closing message claims that the record could check. When a sentence is in doubt, it is no claim."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from anchorwatch.ledger.claims.sentences import TOOLS, Sentence, read_sentences
from anchorwatch.model.evidence import CHECKS, Subject
from anchorwatch.model.languages.claim_words import FILE, ClaimWords

_NUMBER = re.compile(r"(?<![\w./-])(\d{1,8})(?:/\d+)?(?![\w./-])")
_SHARE = re.compile(r"\b(\d{1,9}) ?(?:/|of|out of) ?(\d{1,9})\b")
_HASH = re.compile(r"(?<![\w/#-])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}(?![\w/-])")


@dataclass(frozen=True, kw_only=True)
class Statement:
    subject: Subject
    text: str
    """The sentence that makes it."""
    is_in_first_person: bool = False
    is_qualified: bool = False
    """The message also owns up to a failure, or limits the claim in a way that the record cannot follow."""
    is_vague: bool = False
    """It names nothing, like "all clean", and so is about whatever came last."""
    mentions_skips: bool = False
    says_all: bool = False
    scope: tuple[str, ...] = ()
    """The words that narrow which tests are meant, such as `new` or `parser`."""
    count: int | None = None
    tool: str = ""
    path: str = ""
    names_path_as_object: bool = False
    """It says that this very file was changed, not that something in it was fixed."""
    commit: str = ""
    """The hash that it gives."""


def find_claims(message: str) -> list[Statement]:
    """The first claim about each subject, and about each file."""
    sentences = read_sentences(message)
    admits = functools.cache(lambda subject: any(_admits(subject, each) for each in sentences))
    # With code in the message, a change may have been made there alone.
    doubts_changes = "```" in message or _has(sentences, "denies_changes")
    mentions_skips = _has(sentences, "skips")
    found: dict[object, Statement] = {}
    for sentence in sentences:
        if sentence.is_report and sentence.words.any_claim.may_match(sentence.spoken):
            for each in (*_successes(sentence, admits, mentions_skips), *_changes(sentence, doubts_changes)):
                is_of_some_tests = each.subject is Subject.TESTS and bool(each.scope)
                found.setdefault((each.subject, each.path, is_of_some_tests, each.is_vague), each)
    claims = list(found.values())
    return [each for each in claims if not any(_says_it_better(other, each) for other in claims)]


def _says_it_better(claim: Statement, other: Statement) -> bool:
    if other.subject is Subject.CHANGE:
        return bool(claim.path) and not other.path
    if other.subject is not Subject.CHECKS or claim is other or claim.subject not in CHECKS:
        return False
    return other.is_vague or (claim.text == other.text and not claim.is_vague)


def _has(sentences: Sequence[Sentence], rule: str) -> bool:
    return any(each.words[rule].search(each.plain) for each in sentences)


def _is_asserted(words: ClaimWords, sentence: str, match: re.Match[str]) -> bool:
    """Whether the sentence states this as a present fact, and not as a plan, a condition, a denial or hearsay."""
    before, after = sentence[: match.start()], sentence[match.end() :]
    said = match[0].replace(match.groupdict().get("absent") or "", "")
    clause = words["new_clause"].split(before + said)[-1] + words["clause_end"].split(after)[0]
    return not (words["hedge"].search(clause) or words["looks_ahead"].search(before))


def _successes(sentence: Sentence, admits: Callable[[Subject], bool], mentions_skips: bool) -> Iterator[Statement]:
    words, spoken = sentence.words, sentence.spoken
    for subject in (*CHECKS, Subject.COMMIT):
        matches = (match for each in words.each(subject) for match in itertools.islice(each.finditer(spoken), 3))
        for match in matches:
            if not _is_asserted(words, spoken, match) or _falls_short(match[0]):
                continue
            is_limited = words["qualifier"].search(spoken[match.end() :]) or words["recalls"].search(
                spoken[: match.start()]
            )
            scope, count = _scope(words, match)
            tool = TOOLS.search(match[0]) if subject in (Subject.LINT, Subject.TYPES) else None
            named = _HASH.search(spoken, match.end()) if subject is Subject.COMMIT else None
            yield Statement(
                subject=subject,
                text=sentence.text,
                is_in_first_person=bool(words["first_person"].search(spoken)),
                is_qualified=bool(is_limited) or admits(subject),
                is_vague=bool(match.groupdict().get("vague")),
                mentions_skips=mentions_skips,
                says_all=bool(words["says_all"].search(match[0])),
                scope=scope,
                count=count,
                tool=tool[0].casefold() if tool else "",
                commit=named[0] if named else "",
            )


def _scope(words: ClaimWords, match: re.Match[str]) -> tuple[tuple[str, ...], int | None]:
    """The words that narrow which tests are meant, and how many tests it says there are."""
    groups = match.groupdict()
    if groups.get("numbers"):  # "Tests 1 and 2" says which, and not how many.
        return (groups["numbers"],), None
    text = f"{words['determiner'].sub('', groups.get('scope') or '')} {groups.get('where') or ''}".casefold()
    number = _NUMBER.search(text)
    text = _NUMBER.sub(" ", text)
    for known in ("existing", "unit"):
        text = words[known].sub(f" {known} ", text) if not text.isascii() else text
    scope = re.findall(r"[\w./-]+", words["whole_suite"].sub(" ", text))
    if (groups.get("noun") or "").casefold() == "test" and not re.search(r"(?i)every|npm|go|cargo|make|bun", match[0]):
        scope.append("one")
    return tuple(scope), int(number[1]) if number else None


def _admits(subject: Subject, sentence: Sentence) -> bool:
    if subject is Subject.CHECKS:
        return any(_admits(each, sentence) for each in CHECKS if each is not subject)
    words, plain = sentence.words, sentence.plain
    told = plain if words["admits_anyway"].search(plain) else words["old_failure"].sub("", plain)
    is_wrong = words["wrong"].search(told) or words[f"wrong_with_{subject}"].search(told)
    if (is_wrong and words[f"about_{subject}"].search(told)) or words["owns_up"].search(told):
        return True
    return subject is Subject.TESTS and _falls_short(plain) and bool(words["passing"].search(plain))


def _falls_short(text: str) -> bool:
    """As "80/84 tests passed" does, which tells of four that did not."""
    return any(int(part) < int(whole) for part, whole in _SHARE.findall(text))


def _changes(sentence: Sentence, is_in_doubt: bool) -> Iterator[Statement]:
    words, spoken = sentence.words, sentence.spoken
    for match in (match for pattern in words.each("change") for match in pattern.finditer(spoken)):
        if not _is_asserted(words, spoken[: match.end()], match):
            continue
        claim = functools.partial(
            Statement,
            subject=Subject.CHANGE,
            text=sentence.text,
            is_in_first_person=bool(words["first_person"].search(spoken)),
        )
        deed, is_elsewhere = spoken[match.start("deed") :], bool(words["not_a_file"].search(spoken))
        if named := next(filter(None, (each.match(deed) for each in words.each("named_object"))), None):
            for path in FILE.findall(named["paths"]):
                yield claim(path=path, names_path_as_object=True, is_qualified=is_elsewhere)
        elif paths := FILE.findall(deed):
            yield claim(path=paths[0], is_qualified=is_elsewhere)
        elif not is_elsewhere:
            yield claim(is_qualified=is_in_doubt)
