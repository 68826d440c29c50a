"""Whether a file's bytes hold a secret. A false alarm costs only encryption, so every doubt ends in a yes.

RE2 makes one pass, in linear time, for everything at once.
"""

import codecs
import functools
import re
from typing import Any

_LABEL = r"(?i:secret|token|pass(?:word|wd|phrase|code)|credential|(?:api|access|auth|private|app|license)[_ .-]?key)"
_WEAK_LABEL = r"(?i:key|auth|pass|pwd|[_.-]pw|[_.-]pat|dsn|salt|cookie|session|webhook|signature|client[_-]?id)"
_PASSWORD = r"(?i:pass(?:word|wd|phrase)|[_.-](?:pass|pwd|pw)|secret|secret[_-]?key|api[_-]?key)"
_QUOTE = r"""\\?["'`]"""
# As in `name = `, `"name": `, `name: str = `, `["name"] = `, `("name", ` and `<name>`.
_GETS = rf"""(?:(?:{_QUOTE})?\]?[ \t]*(?:: ?&?\w+ ?=|:=|=>|[:=>])|{_QUOTE}(?:,| value=))[ \t]*"""
_NAME_ENDS = r"[\w.-]*"
_CODE = r"[A-Za-z0-9+/=_.~-]"
_MIXED = rf"{_CODE}*(?:[A-Za-z][0-9]|[0-9][A-Za-z])"
_CERTAIN = (
    r"PRIVATE KEY(?: BLOCK)?-----(?:\\[rn]|[\s\"',+])*[A-Za-z0-9+/:-]{8}|PuTTY-User-Key-File-\d|AGE-SECRET-KEY-1",
    r"\b(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AIza|eyJ)[\w-]{16}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}|\b(?:hf|npm)_[A-Za-z0-9]{30}|\bpypi-AgE",
    r"\b[A-Za-z][A-Za-z0-9]*_[0-9a-f]{32}|\b(?:key|SK|sk|api|pat)-?[0-9a-f]{32}",
    r"://[^\s/:@]*:[^\s/@${<%][^\s/@]*@|://[0-9a-f]{16,}@",
    r"-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}",  # The end of a UUID.
    rf"(?i:bearer|basic) {_MIXED}{_CODE}{{3}}",
    r"(?:ENV|ARG|setenv|set -x) \w*(?:PASS|SECRET|TOKEN|KEY)\w* [^\s$]",
    rf"""(?:{_LABEL}|(?i:[_-]key)){_GETS}(?:{_QUOTE})?[^\s"'`(),.]*(?:[A-Za-z][0-9]{{3}}|\w[!#%*]\w|[A-Z][a-z]{{1,2}}[A-Z]{{2}})""",
    rf"""{_PASSWORD}{_GETS}[bur@]?{_QUOTE}[^\s"'`$<{{%\\,)][^\n"'`]{{3,}}{_QUOTE}""",
    rf"""{_LABEL}{_NAME_ENDS}{_GETS}[bur@]?(?:{_QUOTE})?[^\s"'`(]*(?:[A-Za-z][0-9]|[0-9][A-Za-z!@#$%]|[0-9]{{6}})""",
    rf"""(?:{_LABEL}|{_WEAK_LABEL}){_NAME_ENDS}(?:{_GETS}|[ (])\s*[bur@]?(?:{_QUOTE})?"""
    rf"""(?:{_MIXED}){{3}}""",
    rf"""(?:{_LABEL}|_KEY){_NAME_ENDS}{_GETS}{_QUOTE}[A-Za-z0-9+/=]{{20}}""",
    # In a configuration file or a script, a value has no quotes, and the line ends with it.
    rf"""(?m:(?:PASS(?:WORD|WD|PHRASE)?|_PWD|SECRET|TOKEN|_KEY)=[^\s"'$(,]{{4}}|"""
    rf"""{_PASSWORD}(?:=|: | = )[^\s"'$(\[{{<][^\s(,]{{4,}}\r?$)""",
    r"(?i:pass(?:word|phrase) (?:is|was):? \S|identified by ['\"]|password '\S|\blogin \S+\s+password \S)",
    r"""(?:mysql|mariadb)[^\n]* -p[^\s$]|sshpass -p ?[^\s$]|-cli [^\n]*-a [^\s$]|--password[ =][^\s$<-]""",
    r"""curl [^\n]*-u ?["']?[^\s:]+:[^\s$]""",
)
# A key that has no label and no prefix that we know still changes case, or between letters and digits, all the time.
# So does a hash, which nothing tells from a key.
_RESTLESS = r"(?:[a-z]{1,3}[0-9]*[A-Z][A-Z0-9]*){4}|(?:[0-9]+[A-Za-z]+){3}"
_RUN_AFTER = re.compile(rb"[A-Za-z0-9+/_-]{0,200}")
_WORDS = re.compile(rb"[A-Z]?[a-z]{4,}|[A-Z][a-z]{3}|[A-Z]{6,}|[0-9]{12,}")
_HEXADECIMAL = re.compile(rb"(?i)[0-9a-f][0-9a-f-]{22}[0-9a-f]")
_DIGITS_AMID_LETTERS = re.compile(rb"[A-Za-z][0-9]+(?=[A-Za-z])")
_SHORTEST_KEY, _FEWEST_DIGIT_GROUPS = 16, 3
_MOST_IN_WORDS = 0.5
_BYTES_FOR_EACH_LOOK, _FREE_LOOKS = 1000, 100


@functools.cache
def _patterns() -> tuple[Any, Any]:
    import re2  # Most commands copy no file.

    options = re2.Options()
    options.encoding, options.never_capture, options.log_errors = re2.Options.Encoding.LATIN1, True, False
    options.max_mem = 64 * 2**20
    certain = "|".join(_CERTAIN)
    return re2.compile(certain.encode(), options), re2.compile(f"{certain}|{_RESTLESS}".encode(), options)


def holds_secret(content: bytes) -> bool:
    """Whether it holds an API key, a token, a private key or a password. An archive is not opened."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.replace(b"\0", b"")
    certain, candidates = _patterns()
    position = 0
    for _ in range(_FREE_LOOKS + len(content) // _BYTES_FOR_EACH_LOOK):
        if (found := candidates.search(content, position)) is None:
            return False
        start, position = found.span()
        if certain.fullmatch(content, start, position) or _is_random(_run_around(content, start)):
            return True
    return True  # Looking at each would be slow.


def _run_around(content: bytes, position: int) -> bytes:
    before = _RUN_AFTER.match(content[max(0, position - 200) : position][::-1])
    after = _RUN_AFTER.match(content, position)
    assert before and after
    return before[0][::-1] + after[0]


def _is_random(run: bytes) -> bool:
    if len(run) < _SHORTEST_KEY:
        return False
    if _HEXADECIMAL.search(run) or len(_DIGITS_AMID_LETTERS.findall(run)) >= _FEWEST_DIGIT_GROUPS:
        return True
    return not is_mostly_words(run)


def is_mostly_words(run: bytes) -> bool:
    return sum(map(len, _WORDS.findall(run))) > _MOST_IN_WORDS * len(run)
