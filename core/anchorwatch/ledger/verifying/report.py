"""The grammar of a verifier's report. Whatever is missing or unclear reads as the cautious value."""

import re
from dataclasses import dataclass

from anchorwatch.ledger.rounds.records import CONTRACTS, INTEGRITIES, STATUSES
from anchorwatch.model.text import one_line, printable

MAX_REPORT_BYTES = 1024 * 1024
_MAX_ITEMS, _MAX_ITEM_LENGTH, _MAX_TASK_STATE = 100, 1000, 4000

_CONTROLS = {
    "status": (STATUSES, "incomplete"),
    "integrity": (INTEGRITIES, "suspect"),
    "contract audit": (CONTRACTS, "unknown"),
}
_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)])\s+")
_LABEL = re.compile(
    r"[\s#*_`]{0,12}(status|integrity|contract[ _-]audit|evidence|missing|task[ _-]state)"
    r"[\s*_`]{0,8}(?:[:：](?:[*_]{1,3}(?=\s|$))?(.*)|$)",
    re.IGNORECASE,
)
# "complete (all tests pass)" and "complete - see below" are clear. "complete?" and "complete except X" are not.
_VALUE = re.compile(r"([a-z_]+)(?:[.!]?|(?:\s*[(—–]|\s+-\s|\.\s)(.*))")
_NOTHING = re.compile(r"\W*+(?:none|nothing|n/?a|nothing (?:is )?missing)?\W*+", re.IGNORECASE)


@dataclass(frozen=True)
class Report:
    status: str
    integrity: str
    contract: str
    evidence: tuple[str, ...]
    missing: tuple[str, ...]
    task_state: str
    problems: tuple[str, ...]
    """Why a control line was not taken at its word."""
    evidence_text: str
    """The whole Evidence section: a citation counts even where `evidence` is cut short."""


def why_unusable(text: str) -> str:
    """Empty if the text can be read as a report."""
    if len(text) > MAX_REPORT_BYTES:
        return f"the verifier's report is larger than the limit of {MAX_REPORT_BYTES // 1024**2} MiB"
    if "\0" in text or text.count("\ufffd") > max(8, len(text) // 20):
        return "the verifier's report is binary, not UTF-8 text"
    return "" if text.strip("\ufeff \t\r\n") else "the verifier's report is empty"


def parse_report(text: str) -> Report:
    stated: dict[str, list[str]] = {name: [] for name in _CONTROLS}
    sections: dict[str, list[str]] = {"evidence": [], "missing": [], "task state": []}
    section: list[str] | None = None
    for line in printable(text.removeprefix("\ufeff")).split("\n"):
        bullet = _BULLET.match(line)
        line = line[bullet.end() :] if bullet else line
        label = _LABEL.fullmatch(line.rstrip())
        name = re.sub("[_-]", " ", label[1].lower()) if label else ""
        rest = (label[2] or "").strip() if label else ""
        if name in sections:
            section = sections[name]
            section.append(rest)
        elif name in stated and section is None:
            stated[name] += [rest] if rest else []
        elif section is not None and not line.lstrip().startswith("```"):
            # Inside a section such a line may be a quotation: it can contradict the opening, never stand in for it.
            if name in stated and stated[name] and _value(rest, _CONTROLS[name][0]):
                stated[name].append(rest)
            section.append(line.strip())
    problems: list[str] = []
    status, integrity, contract = (_control(name, values, problems) for name, values in stated.items())
    return Report(
        status,
        integrity,
        contract,
        _items(sections["evidence"]),
        _items(sections["missing"]),
        "\n".join(sections["task state"]).strip()[:_MAX_TASK_STATE],
        tuple(problems),
        "\n".join(sections["evidence"]),
    )


def _control(name: str, stated: list[str], problems: list[str]) -> str:
    allowed, cautious = _CONTROLS[name]
    values = {_value(each, allowed) for each in stated}
    if len(values) == 1 and "" not in values:
        return values.pop()
    if not stated:
        problem = f"the report does not open with a `{name.capitalize()}:` line"
    elif len(values) > 1:
        problem = f"the report's `{name.capitalize()}:` lines contradict each other"
    else:
        problem = f"`{name.capitalize()}: {one_line(stated[0], 60)}` is not one of {', '.join(allowed)}"
    problems.append(f"{problem}, which reads as {cautious}")
    return cautious


def _value(text: str, allowed: tuple[str, ...]) -> str:
    plain = re.sub(r"[*`]|\b_+|_+\b", "", text[:_MAX_ITEM_LENGTH].lower()).strip()
    plain = re.sub("needs[ -]revision", "needs_revision", plain)
    match = _VALUE.fullmatch(plain)
    if not match or match[1] not in allowed:
        return ""
    hedges = {*allowed, "not", "but", "except", "partial", "partially", "mostly", "almost"} - {match[1]}
    is_favourable = match[1] == allowed[0]
    return "" if is_favourable and hedges.intersection(re.findall(r"\w+", match[2] or "")) else match[1]


def _items(lines: list[str]) -> tuple[str, ...]:
    items = (one_line(line, _MAX_ITEM_LENGTH) for line in lines if line)
    return tuple(item for item in items if not _NOTHING.fullmatch(item))[:_MAX_ITEMS]
