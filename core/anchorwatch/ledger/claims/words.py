"""The English in which agents claim success, hedge it, and own up to failure."""

import re

from anchorwatch.model.evidence import Subject


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


def _any(choices: str) -> str:
    """A pattern for any one of these patterns, which are separated by a comma and white space."""
    return "(?:" + "|".join(re.split(r",\s+", choices.strip())) + ")"


def _words(choices: str) -> str:
    return rf"\b{_any(choices)}\b"


# What is claimed.

_ADVERB = _any("""
    are, is, has, have, now, all, still, also, both, fully, again, currently, continues? to, remains?, stays?,
    came back, (?:were |was )?r[au]n and
""")
_ADVERBS = rf"(?: {_ADVERB})*"
_PASS = _any("""
    pass(?:es|ed|ing)?, green, succeed(?:s|ed)?, successful, (?:runs?|ran|complete[sd]) (?:successfully|cleanly), ✓,
    (?<=are )ok, (?<=is )clean
""")
_CLEAN = rf"(?:{_PASS}|clean|happy|ok)"
# Any other word after it makes it another verb, as in "the tests pass a mock".
_FOLLOWER = _words("""
    now, again, successfully, cleanly, locally, here, too, both, with, without, and, but, so, as, after, on, in, for,
    under, across, when, including, except, apart, aside, via, using, at, this time, per
""")
_END = rf"(?![\w-])(?= {_FOLLOWER}|(?! [^\W\d]))"
_SCOPE = rf"(?P<scope>(?:\b(?!{_words('and, but, so, that, now, ran, run, with, fix, is, are')})[\w./'-]+ ){{0,4}})"
_TESTS = _any(r"""
    test (?:suites?|cases?|run), tests?, specs, suite, pytest, unittest, jest, vitest,
    (?:npm|go|cargo|make|bun) test(?: \./\.\.\.)?
""")
_WHERE = r"(?: (?:in|for|under) (?P<where>(?:the )?[\w./-]+(?: \w+)?))?(?: \([^)]{0,40}\)|, including [^,]{0,60},)?"
_LINT = _any("lint(?:er|ing|s)?(?: checks?)?, ruff(?: check)?, eslint, flake8, pylint, clippy, go vet")
_TYPES = _any("type[- ]?check(?:s|er|ing)?, mypy, pyright, tsc")
_BUILD = _any("build, compilation")
_OTHERS = rf"(?:(?:,| and|, and|/| &| \+) ?(?:the )?(?:{_TESTS}|{_LINT}|{_TYPES}|{_BUILD})){{0,5}}"
_RAN = r"\b(?:re-?)?r[au]n (?:the |all |full |whole |entire )*"
_THEY = _any(r"they, it, all, everything")
_STARTS = r"(?:^|(?<=[.,;:—–✓] )|(?<=and ))"
_I_HAVE = r"\bI(?:'ve| have)?(?: (?:also|now|just|then|successfully))* "
_COMMITTED = r"committed(?=[.,!]|$| (?:and|as|the|it|them|this|these|all|every\w+|with|in|on|to (?:main|master|the))\b)"

_SUCCESSES = {
    Subject.TESTS: [
        rf"{_SCOPE}\b(?P<noun>{_TESTS}){_WHERE}{_OTHERS}:?{_ADVERBS} {_PASS}{_END}",
        rf"\b{_TESTS}(?: results?| -\w+){{0,3}}(?::| [—–-]| →| and)? \(?(?P<scope>\d+)(?:/\d+)? (?:passed|passing)\b",
        rf"{_RAN}{_TESTS}(?: again)?(?:,? and|[:;,]| [—–-])(?: {_THEY})+{_ADVERBS} {_PASS}{_END}",
        rf"\bpass(?:es|ing) (?P<scope>(?:all|the|every) (?:[\w-]+ ){{0,3}}){_TESTS}\b(?! [a-z])",
        rf"{_STARTS}(?:everything|all (?P<scope>\d+)|all(?= green)){_ADVERBS} (?:pass(?:es|ing)?|green){_END}",
        r"\b(?:no|zero|0) (?:more )?(?:failing tests|test failures)\b",
    ],
    Subject.BUILD: [
        rf"\b{_BUILD}{_OTHERS}:?{_ADVERBS} (?:was )?(?:{_CLEAN}|works){_END}",
        r"\b(?:builds|compiles|built|compiled) (?:clean(?:ly)?|successfully|fine|(?:without|with no) (?:any )?errors)",
        r"\b(?:it|everything|project|code|crate|app)(?: now| still)? (?:builds|compiles)(?=[.,;!]|$| and| now| again)",
    ],
    Subject.LINT: [
        rf"\b{_LINT}{_OTHERS}:?{_ADVERBS} {_CLEAN}{_END}",
        rf"\b(?:no|zero) (?:more )?{_LINT} (?:errors|issues|warnings)|\b{_LINT} (?:reports|finds|shows) no ",
    ],
    Subject.TYPES: [
        rf"\b{_TYPES}{_OTHERS}:?{_ADVERBS} {_CLEAN}{_END}",
        rf"\b(?:no|zero) (?:more )?(?:type|mypy|typescript) errors|\b{_TYPES} (?:reports|finds|shows) no ",
    ],
    Subject.COMMIT: [
        rf"(?:{_I_HAVE}|{_STARTS}){_COMMITTED}",
        rf"(?:{_I_HAVE}|^)(?:made|created) (?:an? |the |one )?(?:new )?commit\b(?! (?:message|hook|template))",
        rf"\b(?:changes?|fix|work|everything)(?: is| are|'s| has been| have been| was)?(?: now| all)* {_COMMITTED}",
    ],
}
SUCCESSES = [(subject, _pattern(text)) for subject, texts in _SUCCESSES.items() for text in texts]
TOOLS = _pattern(_any("ruff, eslint, flake8, pylint, clippy, mypy, pyright, tsc"))
DETERMINER = _pattern(r".*\b(?:all|the|every)\b")
WHOLE_SUITE_WORDS = _pattern(
    _any(r"""
        \d+(?:/\d+)?, all, every, the, of, full, whole, entire, complete, our, your, project(?:'s)?, repo(?:'s)?, done,
        -, python3?, -m, npm, go, cargo, make, pytest, unittest, jest, vitest, test, both, yes, good, great, total,
        confirmed, verified
    """)
)

_VERBS = _any("""
    changed, updated, modified, edited, fixed, added(?! up), created, implemented, refactored, rewrote, rewritten,
    removed, deleted, renamed, replaced, patched, corrected, applied,
    made(?= the (?:requested )?(?:changes?|edits?|fix))
""")
_PASSIVE = r"\b(?:has|have) been (?=(?:changed|updated|modified|fixed|implemented)\b(?! since))"
CHANGE = _pattern(rf"(?:{_I_HAVE}|^(?:(?:done|✓)\W+)?(?=\w+ \S)|{_PASSIVE})(?P<verb>{_VERBS})\b")
_ENDINGS = _any("""
    pyi?, [cm]?js, jsx, tsx?, go, rs, rb, java, kt, c, h, cc, cpp, cs, php, swift, sh, sql, css, html, vue, md, rst,
    txt, json, toml, ya?ml, cfg, ini
""")
_FILE = rf"(?<![\w./~-])(?!(?:Node|Next|Vue|Express|Chart|Three|D3)\.js)[\w./~-]*\w\.{_ENDINGS}(?![\w(/-]|\.\w)"
FILE = re.compile(_FILE)
NAMED_OBJECT = _pattern(
    r"(?:changed|updated|modified|edited|created|refactored|rewrote|rewritten|patched) (?:both |the |a new |a |file )*"
    rf"(?P<paths>{_FILE}(?:(?:, | and |, and ){_FILE})*)(?=$|[.,:;!]| (?:to|so|with|and|file|by|as|accordingly|[—–(-]))"
)

# What makes it no claim.

HEDGE = _pattern(
    _words(r"""
        not, no longer, never, none, neither, nor, cannot, unable, nothing, should, shall, will, would, could, can, may,
        might, must, if, once, until, unless, when(?! I r[au]n| r[au]n), whenever, whether, assum\w+, expect\w*, hop\w+,
        likely, probably, believe, think, doubt, seems?, appears?, ensur\w+, sure, verify, confirm, check that, so that,
        to (?:make|get|keep|see|have), mak(?:e|ing)(?! test), get, getting, keep, needs?, wants?, waiting, going to,
        try, trying, let me, let's, please, goal, task, asked, required?s?, requirements?, criteri\w+, before,
        previously, earlier, originally, initially, at first, already, used to, were(?! run), yesterday,
        last (?:time|session|turn|run), said, says?, claim\w*, told, stated, mentioned, wrote that, according, prints?,
        you(?!'re all set), why, how, only, some, most, almost, nearly, other, remaining, rest,
        after (?:all |the )*tests, half, (?:\d+|one|two|three|four|five|several|many|few) of (?:the|these),
        (?:on|in) (?:CI|upstream), without (?:my|the|this)
    """)
    + r"|n't\b|'ll\b|'d\b"
)
LOOKS_AHEAD = _pattern(
    r"^\W*"
    + _words("if, once, when, until, unless, assuming, run, re-?run, try, to, next, then, todo, before, earlier, on")
    + "|"
    + _words(r"will, should, would, going to, let me, you (?:can|may), ensur\w+, make sure, said, claimed, whether")
    + r"|'ll\b"
)
NOT_A_REPORT = _pattern(
    _words(r"""
        next, plan, to ?do, remaining, left, criteria, goals?, expected, requirements?, before, checklist, propos\w+,
        suggest\w*, recommend\w*, options?, steps, to (?:verify|test|check), should, will, would, could, need,
        done when, you(?! asked), history, commits, log
    """)
    + r"|'ll\b|'d\b"
)
NOT_A_FILE = _pattern(
    _words(r"""
        PR, pull request, issue #?\d+, ticket, branch, tag, release, stash, remote, plan, todos?, to-do, task list,
        memory, mind, approach, answer, explanation, summary, response, reply, above, below, following, draft, wording,
        suggestion, proposal, estimate, understanding, numbers, database, server, cluster, container, environment,
        venv, virtualenv, cache, node_modules, dependenc\w+, permissions?, commit, temporar\w+, revert\w*, undid,
        earlier, previous\w*, already, last (?:session|turn|time), by (?:you|someone), upstream
    """)
)

# What limits a claim, so that the record cannot be said to contradict it.

QUALIFIER = _pattern(
    _words(r"""
        except, apart from, aside from, other than, besides, save for, barring, modulo, assuming, provided, as long as,
        unless, individually, mostly, sometimes, usually, but (?:one|two|three|for|\d+)
    """)
    + r"|^,? if\b|^: (?:no|false|[❌✗])"
    + r"|^(?: now| again| locally)* (?:on|in|for|under) (?!\d|under |about |my machine|this machine|the first)"
)
DENIES_CHANGES = _pattern(
    r"\b(?:no (?:\w+ )?(?:changes?|edits?|files?)|(?:not|n't) (?:chang|modif|edit|touch|appl)\w+)"
)
SKIPS = _pattern(r"(?<!\b0 )\b(?:skipp\w+|xfail\w*|ignored)")
_WRONG = _any(r"""
    fail\w*, broken, breaks?, red, flaky, errors?, errored, time[sd] out, crash\w*, not (?:yet )?pass\w*, [❌✗]
""")
_OWNS_UP = _words("pre-?existing, unrelated, I was wrong, that was (?:wrong|incorrect|false), correction")


def _admission(about: str, wrong: str = _WRONG) -> re.Pattern[str]:
    return _pattern(rf"^(?=.*\b(?:{about}))(?=.*(?<![a-z])(?:{wrong})(?![a-z])|.*n't (?:yet )?pass)|{_OWNS_UP}")


_SOME_FAIL = r"(?:\d+|one|two|three|four|five|few|some) (?:\w+ )?fail"
ADMISSIONS = {
    Subject.TESTS: _admission(rf"test|spec|suite|case|pytest|jest|failures?\b|still|remain|{_SOME_FAIL}"),
    Subject.BUILD: _admission("build|compil|still|remain"),
    Subject.LINT: _admission(rf"{_LINT}|still|remain", rf"{_WRONG}|warnings?|issues?|complain\w+"),
    Subject.TYPES: _admission(rf"{_TYPES}|type|still|remain"),
    Subject.COMMIT: _admission("commit|hook", rf"{_WRONG}|reject\w+|uncommitted|not|blocked"),
}
ADMITS_ANYWAY = _pattern(_words(r"still (?:\w+ )?(?:fail|broken|red)\w*, except, but, however, though, although"))
EXPLAINS_OLD_FAILURE = _pattern(
    r"\b(?:no|zero|0|without|nothing|none)(?: [\w-]+){0,3} (?:fail\w*|errors?|warnings?|issues?)(?: or \w+)?"
    r"|\b(?:fix(?:ed|es)?|resolved?s?|repaired|addressed|corrected)\b(?:(?! and )[^,;(—])*"
    r"|^.*\b(?:(?:is|are|been) (?:now )?(?:fixed|resolved)|(?:was|were) (?:caused|due)|came from)\b"
    r"|\b(?:previously|formerly|was|were|had been|used to)[ -](?:fail\w*|broken|red|flaky)"
    r"|\bfailing (?=tests? (?:is |are )?now pass)|\bfail(?:ed|s) because\b(?=.*\b(?:was|were|had)\b)"
    r"|\b(?:error|failure) (?:handling|messages?|paths?|cases?)"
)
