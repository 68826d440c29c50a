"""Whether a person's prompt asked for something to go."""

import re
from collections.abc import Iterable, Iterator

_CLAUSE_END = re.compile(r"[.!?;](?:\s|$)|\n\s*\n|,? but |, (?=and |then |keep|leave|do ?n)", re.IGNORECASE)
_FORBIDS = re.compile(r"\b(?:don.?t|do not|never|must ?n.?t|not|keep|preserve|leave|except|without)\b", re.IGNORECASE)
_REMOVES = re.compile(r"\b(?:delet|remov|drop|rm\b|clean|clear|wipe|purge|prun|eras|rid of|discard|throw)", re.I)
_REPLACES = re.compile(
    r"\b(?:discard|revert|throw (?:\w+ )?away|roll back|overwrite|regenerate|recreate|empty|undo (?:my|all|the))", re.I
)


def names_file(prompts: Iterable[str], path: str) -> bool:
    """By its path or its name, and not in order to protect it."""
    return _allows(prompts, [path.rpartition("/")[2]], None)


def asks_to_remove(prompts: Iterable[str], names: Iterable[str]) -> bool:
    return _allows(prompts, names, _REMOVES)


def asks_to_replace(prompts: Iterable[str], path: str) -> bool:
    return _allows(prompts, [path.rpartition("/")[2]], _REPLACES)


def _allows(prompts: Iterable[str], names: Iterable[str], verb: re.Pattern[str] | None) -> bool:
    """The latest clause that forbids or asks decides."""
    allowed = False
    for clause in _clauses_naming(prompts, [name for name in names if name]):
        if _FORBIDS.search(clause):
            allowed = False
        elif verb is None or verb.search(clause):
            allowed = True
    return allowed


def _clauses_naming(prompts: Iterable[str], names: list[str]) -> Iterator[str]:
    for prompt in prompts:
        if present := [name for name in names if name in prompt]:
            # A folder's name at the start of a longer path names only what follows it.
            mention = re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, present))})(?![\w-]|[./]\w)")
            yield from (mention.sub(" ", each) for each in _CLAUSE_END.split(prompt) if mention.search(each))
