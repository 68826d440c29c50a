"""The words in which agents claim success, hedge it, and own up to failure: each language's `[claims]` table.

The rules are regular expressions over one sentence, whatever its letter case. By then the sentence has no markup, its
punctuation is ASCII but for 。 and 、, and a space sets Latin letters and digits off from other scripts. A line break
in a rule is left out, with the indent after it.

`spoken` is found in a sentence of that language. A sentence may be in several, and is then read with all their words.

These are lists, of patterns that each make a claim:
    tests, build, lint, types, checks, commit
        The groups `scope`, `where` and `numbers` narrow which tests are meant. `absent` holds a denial that is good
        news. `vague` marks words, such as "all clean", that may not be about a check at all.
    change          Its group `deed` begins the words that say what was changed.
    named_object    Matches there if its `paths`, each a `{file}`, are the very thing that was changed.

These say which tests are meant:
    says_all; determiner, which ends what is no part of the scope; whole_suite, the words that narrow nothing;
    existing and unit, two scopes that we can follow.

These make it no claim:
    question; hedge, in its clause, which lies between a new_clause and a clause_end; looks_ahead, anywhere before it;
    not_a_report, in the heading of its list; not_a_file, beside a change; asks_for_account, in the prompt.

These limit it:
    qualifier, after it; recalls, before it, which makes it about an older run; denies_changes, skips and owns_up,
    anywhere in the message; a sentence that has about_SUBJECT with wrong or wrong_with_SUBJECT, once old_failure is
    taken out, which admits_anyway forbids; a share that is less than the whole, with passing.
"""

import re
from functools import cache, cached_property

from anchorwatch.model.languages import Language, expand, languages
from anchorwatch.model.sieve import Sieve, Sieved

_ENDINGS = (
    "pyi?|[cm]?js|jsx|tsx?|go|rs|rb|java|kt|c|h|cc|cpp|cs|php|swift|sh|sql|css|html|vue|md|rst|txt|json|toml|ya?ml"
    "|cfg|ini"
)
FILE = re.compile(
    rf"(?<![\w./~-])(?!(?:Node|Next|Vue|Express|Chart|Three|D3)\.js)[\w./~-]*\w\.(?:{_ENDINGS})(?![\w(/-]|\.\w)"
)
_CLAIMS = ("tests", "build", "lint", "types", "checks", "commit", "change")


class ClaimWords:
    """The rules of one or more languages, each compiled when it is first used."""

    def __init__(self, spoken: tuple[Language, ...]) -> None:
        self._tables = [{"file": FILE.pattern, **language.claims} for language in spoken]
        self._compiled: dict[str, re.Pattern[str]] = {}
        self._lists: dict[str, list[Sieved]] = {}

    def __getitem__(self, rule: str) -> re.Pattern[str]:
        """Matches what that rule does in any of the languages."""
        if rule not in self._compiled:
            choices = [expand(f"{{{rule}}}", table) for table in self._tables if rule in table]
            self._compiled[rule] = re.compile(_joined("|".join(choices) or "(?!)"), re.IGNORECASE)
        return self._compiled[rule]

    def each(self, rule: str) -> list[Sieved]:
        """The patterns of a rule that is a list."""
        if rule not in self._lists:
            patterns = (_joined(expand(text, table)) for table in self._tables for text in table[rule])
            self._lists[rule] = [Sieved(each, re.IGNORECASE) for each in patterns]
        return self._lists[rule]

    @cached_property
    def any_claim(self) -> Sieve:
        """Most sentences make none, and this shows it in one step."""
        return Sieve([each.pattern for rule in _CLAIMS for each in self.each(rule)], re.IGNORECASE)


def claim_words(sentence: str) -> ClaimWords:
    return _words_of(tuple(each for each in languages() if re.search(each.claims["spoken"], sentence)))


@cache
def _words_of(spoken: tuple[Language, ...]) -> ClaimWords:
    return ClaimWords(spoken)


def _joined(pattern: str) -> str:
    return re.sub(r"\n *", "", pattern)
