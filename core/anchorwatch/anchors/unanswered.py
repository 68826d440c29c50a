"""Deciding from the disk what became of a call that never got its answer."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from anchorwatch.anchors.verdicts import Mode, observed_result, verdict_of
from anchorwatch.model.clock import now_ms
from anchorwatch.model.records import Anchor, Change, FileState, Finding, FindingKind, Post, Settlement, Target
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.copier import Copier


def settle(targets: Sequence[Target], now: Mapping[str, FileState]) -> Settlement:
    """Whether the declared changes are on the disk. A call that declared none, such as a command, is `unknown`."""
    if not targets or any(now[target.path].hash == "unreadable" for target in targets):
        return "unknown"
    if all(now[target.path].hash == target.expect for target in targets):
        return "landed"
    if all(now[target.path].same_content(target.before) for target in targets):
        return "not-landed"
    return "partial" if all(target.expect for target in targets) else "unknown"


def settlement_findings(settled: Settlement, targets: Sequence[Target], reason: str) -> list[Finding]:
    path = targets[0].path if targets else None
    what = ", ".join(target.path for target in targets)
    match settled:
        case "landed":
            return []
        case "not-landed":
            return [Finding(FindingKind.REFUSED, f"{reason}; the change to {what} did not land", path)]
        case "partial":
            return [Finding(FindingKind.TOOL_ERROR, f"{reason}; the change to {what} landed only in part", path)]
        case "unknown":
            return [Finding(FindingKind.GAP, f"{reason}; how far it got is unknown", path)]


def close_from_disk(log: SessionLog, anchor: Anchor, reason: str, undeclared: Sequence[Change] = ()) -> Anchor:
    """Give its verdict to an anchor that an earlier server left open. `undeclared`: what a command may have changed."""
    with log.lock():
        copier = Copier(log.store, log.workspace)
        targets = anchor.intent.targets if anchor.intent else ()
        now = {target.path: copier.capture(target.path) for target in targets}
        settled = settle(targets, now)
        changes = [
            Change(target.path, target.before, now[target.path], authored=True)
            for target in targets
            if not now[target.path].same_as(target.before)
        ]
        changes += [replace(change, after=copier.capture(change.path), late=True) for change in undeclared]
        findings = (*anchor.findings, *settlement_findings(settled, targets, reason))
        verdict, summary = verdict_of(findings), log.summary()
        mode = Mode(summary.panic, summary.calm).after(verdict)
        post = Post(
            at=now_ms(),
            observed=observed_result([now[target.path].hash for target in targets]),
            findings=findings,
            changes=(*anchor.changes, *changes),
            outcome="interrupted",
            panic=mode.panic,
            calm=mode.calm,
            settled=settled,
        )
        return log.close_anchor(anchor, post, verdict)
