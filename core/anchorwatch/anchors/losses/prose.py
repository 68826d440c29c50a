"""Telling a log that a person keeps, such as a lab's diary, from one that a program writes."""

import re

_MOST_READ = 20_000
_FEWEST_WORDS, _FEWEST_IN_A_SENTENCE, _WORDS_OF_AN_OPENING = 7, 5, 3
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\d_]+")
_SIGNS_OF_A_PROGRAM = re.compile(
    r"""(?x)
    \d:\d\d:\d\d | \d\ ?m?s\b                    # A clock with seconds, or a duration.
    | \b(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|PASSED|FAILED)\b | (?i:\b(?:error|warning):)
    | [={}<>|\\\x1b\0] | \S/\S+/ | \.\.\.$ | ^\s*\[[^\d\ x]
    """
)


def is_prose(content: bytes) -> bool:
    """Whether at least half of its lines are sentences, each with an opening of its own. A program repeats itself."""
    lines = [line for line in content[:_MOST_READ].decode(errors="replace").splitlines() if _WORD.search(line)]
    plain = (_WORD.findall(line) for line in lines if not _SIGNS_OF_A_PROGRAM.search(line))
    sentences = [words for words in plain if len(words) >= _FEWEST_IN_A_SENTENCE]
    openings = {tuple(words[:_WORDS_OF_AN_OPENING]) for words in sentences}
    return 2 * len(openings) >= len(lines) and sum(map(len, sentences)) >= _FEWEST_WORDS
