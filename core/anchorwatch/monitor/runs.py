"""What the monitor does for `anchorwatch run`: it describes a night before its start, and assesses its turns."""

import shlex

from anchorwatch.model.clock import now_ms
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line, plural
from anchorwatch.model.timeline_events import Failure
from anchorwatch.monitor.attention.assessing import FAILURES, Activity, assess, span
from anchorwatch.session.run.preparing import Prepared
from anchorwatch.store.sessions import SessionLog

_ITEMS_SHOWN = 8
_STUCK = (Activity.STALLED, Activity.LOOPING)


class TurnAssessor:
    def why_stuck(self, log: SessionLog) -> str:
        summary, settings = log.summary(), log.settings()
        attention = assess(summary, settings, now_ms())
        # Before its first prompt and after its last answer, a host that hangs shows no stall.
        is_lingering = summary.phase in ("idle", "ended") and not (summary.verifying or summary.open)
        quiet_ms = now_ms() - max(summary.last_at, summary.busy_at)
        if is_lingering and quiet_ms > max(settings.alerts.stall_after, 60) * 1000:
            return "the host did nothing, and did not exit"
        return f"it was interrupted because of {attention.detail}" if attention.activity in _STUCK else ""

    def in_words(self, failure: Failure) -> str:
        return f"it {FAILURES['limit']}" if failure.kind == "limit" else FAILURES[failure.kind]


def describe_night(prepared: Prepared, *, in_worktree: bool = False) -> tuple[list[tuple[str, str]], list[str]]:
    """What the operator is asked to agree to, as labels with their texts, and the warnings."""
    night, limits, items = prepared.night, prepared.night.limits, prepared.items
    permissions = prepared.host.permissions(prepared.words, night.workspace)
    bounds = [
        span(limits.seconds * 1000) + (f" ({span(night.seconds * 1000)} used)" if night.seconds >= 1 else ""),
        plural(limits.restarts, "restart"),
        limits.turns and plural(limits.turns, "turn"),
        limits.tokens and plural(limits.tokens, "token"),
        limits.cost and f"${limits.cost:,.2f}",
    ]
    facts = [
        ("Host", one_line(shlex.join([night.host, *night.words]), 400)),
        ("Permissions", one_line(permissions.summary, 400)),
        ("Workspace", one_line(night.workspace, 400) + (", in a new git worktree" if in_worktree else "")),
        *(("Work" * (not place), one_line(text, 100)) for place, text in enumerate(items[:_ITEMS_SHOWN])),
        ("", f"and {len(items) - _ITEMS_SHOWN} more" if len(items) > _ITEMS_SHOWN else ""),
        ("Checks", one_line(mask("; ".join(prepared.checks)), 400) or "none"),
        ("Limits", ", ".join(bound for bound in bounds if bound)),
        ("Commits", "after each verified item" if night.commits else ""),
        ("Protection", night.protect),
    ]
    denied = [act for act, may in (("edit files", permissions.can_edit), ("run tests", permissions.can_run)) if not may]
    warnings = [f"A headless agent may not {' or '.join(denied)}. {permissions.advice}"] if denied else []
    if not prepared.checks:
        warnings.append("With no --check, only a model judges the work, and no test is run.")
    return [(label, text) for label, text in facts if text], warnings
