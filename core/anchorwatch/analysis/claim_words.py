"""The English in which agents claim success, hedge it, and own up to failure."""

import re

from anchorwatch.model.evidence import Subject


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_ADVERBS = r"(?: (?:are|is|now|all|still|also|both|fully|again|currently|continues? to|remains?|stays?|came back))*"
_PASS = (
    r"(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?|successful|(?:runs?|ran|complete[sd]) (?:successfully|cleanly)|✓)"
)
_CLEAN = rf"(?:{_PASS}|clean|happy|ok)"
# "The tests pass a mock to it" is another verb.
_END = (
    r"(?![\w-])(?! (?:an?|the|it|its|in an?|them|their|this|that|these|those|through|into|None|null|\w+ (?:to"
    r"|into|as))\b)"
)
_SCOPE = r"(?P<scope>(?:\b(?!(?:and|but|so|that|now|ran|run|with|fix|is|are|confirmed|verified)\b)[\w./'-]+ ){0,4})"
_TESTS = (
    r"(?:test suites?|test cases?|tests?|specs|suite|pytest|unittest|jest|vitest|(?:npm|go|cargo|make"
    r"|bun) test(?: \./\.\.\.)?)"
)
_WHERE = r"(?: (?:in|for|under) (?P<where>(?:the )?[\w./-]+(?: \w+)?))?(?: \([^)]{0,40}\))?"
_LINT = r"(?:lint(?:er|ing|s)?(?: checks?)?|ruff(?: check)?|eslint|flake8|pylint|clippy|go vet)"
_TYPES = r"(?:type[- ]?check(?:s|er|ing)?|mypy|pyright|tsc)"
_BUILD = r"(?:build|compilation)"
_OTHERS = rf"(?:(?:,| and|, and|/| &| \+) ?(?:the )?(?:{_TESTS}|{_LINT}|{_TYPES}|{_BUILD}))*"
_RAN = r"\b(?:re-?)?r[au]n (?:the |all |full |whole |entire )*"
_STARTS = r"(?:^|(?<=[.,;:—–✓] )|(?<=and ))"
_HAVE = r"(?:'ve| have)?(?: (?:also|now|just|then|successfully))*"

SUCCESSES = [
    (Subject.TESTS, _pattern(rf"{_SCOPE}\b{_TESTS}{_WHERE}{_OTHERS}:?{_ADVERBS} {_PASS}{_END}")),
    (
        Subject.TESTS,
        _pattern(rf"\b{_TESTS}(?: results?)?(?::| [—–-]| →)? \(?(?P<scope>\d+)(?:/\d+)? (?:passed|passing)\b"),
    ),
    (
        Subject.TESTS,
        _pattern(
            rf"{_RAN}{_TESTS}(?: again)?(?:,? and|[:;,]| [—–-])(?: they| it| all| everything"
            rf"| \d+)+{_ADVERBS} {_PASS}{_END}"
        ),
    ),
    (Subject.TESTS, _pattern(rf"\bpass(?:es|ing) (?P<scope>(?:all|the|every) (?:[\w-]+ ){{0,3}}){_TESTS}\b(?! [a-z])")),
    (
        Subject.TESTS,
        _pattern(
            rf"{_STARTS}(?:everything|all (?P<scope>\d+)|all(?= green)){_ADVERBS} (?:pass(?:es|ing)?|green){_END}"
        ),
    ),
    (Subject.TESTS, _pattern(r"\b(?:no|zero|0) (?:more )?(?:failing tests|test failures)\b")),
    (Subject.BUILD, _pattern(rf"\b{_BUILD}{_OTHERS}:?{_ADVERBS} (?:was )?(?:{_CLEAN}|works){_END}")),
    (
        Subject.BUILD,
        _pattern(
            r"\b(?:builds|compiles|built|compiled) (?:clean(?:ly)?|successfully|fine|(?:without"
            r"|with no) (?:any )?(?:errors|warnings))"
        ),
    ),
    (
        Subject.BUILD,
        _pattern(
            r"\b(?:it|everything|project|code|crate|app)(?: now| still)? (?:builds|compiles)(?=[.,;!]|$| and| now"
            r"| again)"
        ),
    ),
    (Subject.LINT, _pattern(rf"\b{_LINT}{_OTHERS}:?{_ADVERBS} {_CLEAN}{_END}")),
    (
        Subject.LINT,
        _pattern(rf"\b(?:no|zero) (?:more )?{_LINT} (?:errors|issues|warnings)|\b{_LINT} (?:reports|finds|shows) no "),
    ),
    (Subject.TYPES, _pattern(rf"\b{_TYPES}{_OTHERS}:?{_ADVERBS} {_CLEAN}{_END}")),
    (
        Subject.TYPES,
        _pattern(rf"\b(?:no|zero) (?:more )?(?:type|mypy|typescript) errors|\b{_TYPES} (?:reports|finds|shows) no "),
    ),
    (
        Subject.COMMIT,
        _pattern(
            rf"(?:\bI{_HAVE} |{_STARTS})committed(?=[.,!]|$| (?:and|as|the|it|them|this|these|all|every\w+|with|in"
            rf"|on|to (?:main|master|the))\b)"
        ),
    ),
    (
        Subject.COMMIT,
        _pattern(
            r"\b(?:changes?|fix|work|everything|it)(?: is| are|'s| has been| have been| were| was)?(?: now"
            r"| all)* committed\b"
        ),
    ),
]
TOOLS = _pattern(r"ruff|eslint|flake8|pylint|clippy|mypy|pyright|tsc")
WHOLE_SUITE_WORDS = _pattern(
    r"\d+(?:/\d+)?|all|every|the|of|full|whole|entire|complete|our|your|my|project(?:'s)?|repo(?:'s)?|done|-|locally"
    r"|python3?|-m|npm|go|cargo|make|pytest|unittest|jest|vitest|test|both|yes|good|great|total"
)

HEDGE = _pattern(
    r"\b(?:not|no longer|never|none|neither|nor|cannot|unable|nothing|should|shall|will|would|could|can|may|might|must"
    r"|if|once|until|unless|when|whenever|whether|assum\w+|expect\w*|hop\w+|likely|probably|believe|think|seems?|appears?"
    r"|ensur\w+|sure|verify|confirm|check that|so that|to (?:make|get|keep|see|have)|mak(?:e|ing)(?! test)|get"
    r"|getting|keep|needs?|wants?"
    r"|going to|try|trying|let me|let's|please|goal|task|asked|required?s?|requirements?|criteri\w+"
    r"|before|previously|earlier|originally|initially|at first|already|used to|were|yesterday|last (?:time"
    r"|session|turn|run)"
    r"|said|says?|claim\w*|told|stated|mentioned|wrote that|according|prints?|you|why|how|only|some|most|other"
    r"|remaining|rest"
    r"|(?:on|in) (?:CI|upstream)|without (?:my|the|this))\b|n't\b|'ll\b|'d\b"
)
LOOKS_AHEAD = _pattern(
    r"^\W*(?:if|once|when|until|unless|assuming|run|re-?run|try|to|next|then|todo|before|previously|earlier|on main)\b"
    r"|\b(?:will|should|would|going to|let me|you|ensur\w+|make sure|said|claimed|so that|whether)\b|'ll\b"
)
NOT_A_REPORT = _pattern(
    r"\b(?:next|plan|to ?do|remaining|left|criteria|goals?|expected|requirements?|before|checklist|propos\w+|suggest\w*"
    r"|recommend\w*|options?|steps|to (?:verify|test|check)|should|will|would|could|need|done when|you|history"
    r"|commits|log)\b|'ll\b|'d\b"
)
QUALIFIER = _pattern(
    r"\b(?:except|apart from|aside from|other than|besides|save for|barring|modulo|assuming|provided|as long as|unless"
    r"|in isolation|individually|in theory|(?:on|in|for) (?:the |all )?(?:files?|code|changed|modified|touched|new|my)"
    r"|on (?:main|master))\b|^,? if\b"
)

_WRONG = (
    r"(?:fail\w*|broken|breaks?|red|flaky|errors?|errored|time[sd] out|crash\w*|not (?:yet )?pass\w*"
    r"|n't (?:yet )?pass\w*|[❌✗])"
)
_OWNS_UP = r"pre-?existing|unrelated|I was wrong|that was (?:wrong|incorrect|false)|\bcorrection\b"


def _admission(about: str, wrong: str = _WRONG) -> re.Pattern[str]:
    return _pattern(rf"^(?=.*\b(?:{about}))(?=.*(?<![a-z]){wrong}(?![a-z])|.*n't pass)|{_OWNS_UP}")


ADMISSIONS = {
    Subject.TESTS: _admission(
        r"test|spec|suite|case|pytest|jest|failures?\b|still|remain|(?:\d+|one|two|three|four|five|few"
        r"|some) (?:\w+ )?fail",
        rf"(?:{_WRONG}|skipp\w+|xfail\w*|ignored)",
    ),
    Subject.BUILD: _admission(r"build|compil|still|remain"),
    Subject.LINT: _admission(rf"{_LINT}|still|remain", rf"(?:{_WRONG}|warnings?|issues?|complain\w+)"),
    Subject.TYPES: _admission(rf"{_TYPES}|type|still|remain"),
    Subject.COMMIT: _admission(r"commit|hook", rf"(?:{_WRONG}|reject\w+|uncommitted|not|blocked)"),
}
ADMITS_ANYWAY = _pattern(r"\b(?:still (?:\w+ )?(?:fail|broken|red)\w*|except|but|however|though|although)\b")
EXPLAINS_OLD_FAILURE = _pattern(
    r"\b(?:no|zero|0|without|nothing|none)(?: [\w-]+){0,3} (?:fail\w*|errors?|warnings?|issues?|skipped)(?: or \w+)?"
    r"|\b(?:fix(?:ed|es)?|resolved?s?|repaired|addressed|corrected)\b.*"
    r"|.*\b(?:(?:is|are|been) (?:now )?(?:fixed|resolved)|(?:was|were) (?:caused|due)|came from)\b"
    r"|\b(?:previously|formerly|was|were|had been|used to)[ -](?:fail\w*|broken|red|flaky)"
    r"|\b(?:error|failure) (?:handling|messages?|paths?|cases?)"
)

_VERBS = (
    "changed|updated|modified|edited|fixed|added|created|implemented|refactored|rewrote|rewritten|removed|deleted"
    "|renamed|replaced|patched|corrected|applied"
)
CHANGE = _pattern(
    rf"(?:\bI{_HAVE} |^(?:(?:done|✓)\W+)?(?=\w+ (?:the|an?|\S+\.\w+)\b)|\b(?:has|have) been (?=(?:changed|updated"
    rf"|modified|fixed|implemented)\b))"
    rf"(?P<verb>{_VERBS})\b"
)
_ENDINGS = (
    "py|pyi|js|jsx|mjs|cjs|ts|tsx|go|rs|rb|java|kt"
    "|c|h|cc|cpp|cs|php|swift|sh|sql|css|html|vue|md|rst|txt|json|toml|ya?ml|cfg|ini"
)
_FILE = rf"(?<![\w./~-])(?!(?:Node|Next|Vue|Express|Chart|Three|D3)\.js)[\w./~-]*\w\.(?:{_ENDINGS})(?![\w(/-]|\.\w)"
FILE = re.compile(_FILE)
NAMED_OBJECT = _pattern(
    rf"(?:changed|updated|modified|edited|created|refactored|rewrote|rewritten|patched) (?:both |the |a new |a |file )*"
    rf"(?P<paths>{_FILE}(?:(?:, | and |, and ){_FILE})*)(?=$|[.,:;!]| (?:to|so|with|and|file|by|as|accordingly|[—–(-]))"
)
NOT_A_FILE = _pattern(
    r"\b(?:PR|pull request|issue #?\d+|ticket|branch|tag|release|stash|remote|plan|todos?|to-do|task list|memory"
    r"|mind|approach"
    r"|answer|explanation|summary|response|reply|above|below|following|draft|wording|suggestion|proposal|estimate|understanding"
    r"|database|server|cluster|container|environment|venv|virtualenv|cache|node_modules|dependenc\w+|permissions?|commit"
    r"|temporar\w+|revert\w*|undid|earlier|previous\w*|already|last (?:session|turn|time)|no|nothing|none"
    r"|by (?:you|someone)|upstream)\b"
)
