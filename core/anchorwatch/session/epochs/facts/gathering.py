"""The request and the recorded facts of a session, and of those that it continues. No anchor is read."""

import re
from collections.abc import Sequence

from anchorwatch import ledger
from anchorwatch.ledger.claims.contradictions import contradictions
from anchorwatch.ledger.notice import opening_notice
from anchorwatch.model.event_data import EndData
from anchorwatch.model.prompts import KINDS, standing
from anchorwatch.model.records import Head, Process
from anchorwatch.model.text import one_line
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session.epochs.facts.fitting import Rank, Section, fenced
from anchorwatch.store.sessions import SessionLog
from anchorwatch.store.timeline import FileRecord
from anchorwatch.workspace.processes import is_alive

# These grow with the session's length, so only the latest are fetched.
_MOST_DIVERGENCES = 20
_MOST_FILES = 500
_MOST_PROCESSES = 200
_LONGEST_PROPOSAL = 6000
_REFERS_BACK = (
    r"^\W*(?:yes|yeah|yep|yup|y|ok|okay|sure|no|nope|agreed?|approved?|fine|good|great|perfect|right|correct|lgtm|both|\d)\b"
    r"|\b(?:go (?:ahead|for it|with|on)|proceed|sounds? good|looks? good|please do|make it so|works for me"
    r"|(?:do|try|apply|implement|ship|fix|use|make) (?:it|that|this|so|those|these|them|both|all of)|that (?:one"
    r"|plan|approach|way)"
    r"|option \w|the (?:first|second|third|last|latter|former)|your (?:plan|suggestion|proposal|recommendation|idea)"
    r"|you (?:suggest|propos|recommend|describ|sa)\w+)\b"
)


def request_sections(log: SessionLog) -> list[Section]:
    """What a person typed, word for word and in order, and the proposals that their short replies refer to."""
    prompts, answered, said = [], [], ""
    for event in (
        event for each in _lineage(log) for event in standing(each.timeline.events(*KINDS, EventKind.TURN_END))
    ):
        if event.kind == EventKind.TURN_END:
            said = said if EndData.of(event).interrupted else event.text.strip()
        elif event.text.strip():
            prompts.append(event.text)
            if said and is_short_reply(event.text):
                answered.append(f"You had said:\n{fenced(_shortened(said))}\nThe user answered:\n{fenced(event.text)}")
            said = ""
    later = prompts[1:]
    return [
        Section("the first prompt", "The user's request, word for word", prompts[:1], Rank.FIRST_PROMPT, fenced),
        Section("other prompts", "The user's later prompts", later[:-1], Rank.OTHER_PROMPTS, fenced, keep_last=True),
        Section("the latest prompt", "The user's latest prompt", later[-1:], Rank.LATEST_PROMPT, fenced),
        Section(
            "earlier proposals",
            "What earlier short replies refer to",
            answered[:-1],
            Rank.OTHER_PROMPTS,
            str,
            keep_last=True,
        ),
        Section(
            "the proposal",
            "What the user's short reply refers to; it is part of the request",
            answered[-1:],
            Rank.PROPOSAL,
            str,
        ),
    ]


def is_short_reply(prompt: str) -> bool:
    """Whether the prompt, such as "yes, do that" or "option 2", means little without the message before it."""
    words = len(prompt.split())
    if prompt.lstrip().startswith("/") or len(prompt) > 400:
        return False
    return (words <= 3 and len(prompt) <= 40) or (
        words <= 40 and re.search(_REFERS_BACK, prompt, re.IGNORECASE) is not None
    )


def _shortened(message: str) -> str:
    half = _LONGEST_PROPOSAL // 2
    return message if len(message) <= _LONGEST_PROPOSAL else f"{message[:half]}\n[…]\n{message[-half:]}"


def fact_sections(log: SessionLog, *, instructions: bool = False) -> list[Section]:
    """`instructions` adds when and how to verify."""
    logs, session_ledger = _lineage(log), ledger.Ledger(log)
    rounds, stale = session_ledger.rounds(), session_ledger.stale()
    verified = [_verified(entry, stale.get(entry.round, ())) for entry in rounds if entry.progress]
    state = session_ledger.state()
    standing = {claim.round for claim in state.pending_claims}
    rejected = [_rejected(entry, entry.round in standing) for entry in rounds if not entry.progress]
    contradicted = [str(each) for each in contradictions(log) if each.is_open]
    notice = [opening_notice(log)] if instructions else []
    head = next(filter(None, (each.summary().head for each in reversed(logs))), None)
    return [
        Section("verified rounds", "Verified", verified, Rank.VERIFIED, keep_last=True),
        Section("rejected rounds", "Claimed, and rejected", rejected, Rank.REJECTED, keep_last=True),
        Section(
            "contradicted claims",
            "Said, and contradicted by the record",
            contradicted,
            Rank.CONTRADICTED,
            keep_last=True,
        ),
        Section("what is left", "What is left", state.open_items, Rank.LEFT),
        _files(logs),
        _divergences(logs),
        _processes(logs),
        Section("HEAD", "Git HEAD, as last recorded", [_head(head)] if head else [], Rank.STATE),
        Section("how to verify", "How progress is recorded", [*filter(None, notice)], Rank.INSTRUCTIONS, str),
    ]


def _lineage(log: SessionLog) -> list[SessionLog]:
    logs = ledger.Ledger(log).lineage()
    for each in logs:
        each.summary()
    return logs


def _verified(entry: ledger.Round, changed: Sequence[str]) -> str:
    stale = f" (stale; changed since: {one_line(', '.join(changed), 200)})" if changed else ""
    return f"Round {entry.round}{stale}: {one_line(entry.claim, 600)}"


def _rejected(entry: ledger.Round, is_latest: bool) -> str:
    text = f"Round {entry.round}: {one_line(entry.claim, 400)}"
    return f"{text} (rejected: {one_line('; '.join(entry.reasons), 300)})" if is_latest else f"{text} (superseded)"


def _divergences(logs: Sequence[SessionLog]) -> Section:
    found = [(each, row) for each in reversed(logs) for row in each.timeline.open_divergences(_MOST_DIVERGENCES)]
    lines = [
        f"Action {row.anchor}{'' if each is logs[-1] else ' of an earlier session'}, "
        f"{row.tool} {one_line(row.text, 80)}: {one_line(row.note, 240)}"
        for each, row in found[:_MOST_DIVERGENCES]
    ]
    unlisted = sum(each.summary().unacknowledged for each in logs) - len(lines)
    title = "Open divergences (the disk was not as expected), latest first"
    return Section("open divergences", title, lines, Rank.DIVERGENCES, unlisted=unlisted)


def _files(logs: Sequence[SessionLog]) -> Section:
    latest: dict[str, FileRecord] = {}
    unlisted = 0
    for each in reversed(logs):
        records = each.timeline.files(authored_only=True, limit=_MOST_FILES)
        if len(records) == _MOST_FILES:
            unlisted += each.timeline.count_authored() - _MOST_FILES
        for record in records:
            latest.setdefault(record.path, record)
    lines = [path if record.state.exists else f"{path} (deleted)" for path, record in latest.items()]
    return Section("files", "Files authored, latest first", lines, Rank.FILES, unlisted=unlisted)


def _processes(logs: Sequence[SessionLog]) -> Section:
    left = [found for each in reversed(logs) for found in reversed(each.timeline.processes(_MOST_PROCESSES))]
    lines = [_process(anchor, process) for anchor, process in left if is_alive(process)]
    return Section("processes", "Processes still running, latest first", lines, Rank.STATE)


def _process(anchor: int, process: Process) -> str:
    ports = f", listening on {', '.join(map(str, process.ports))}" if process.ports else ""
    return f"pid {process.pid}, from action {anchor}{ports}: {process.command}"


def _head(head: Head) -> str:
    return f"{head.commit[:12] or 'no commit yet'} on {head.branch or 'a detached HEAD'}"
