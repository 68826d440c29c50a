"""A night that is about to start, in words."""

import shlex

from anchorwatch.analysis.secrets import mask
from anchorwatch.model.text import one_line, plural
from anchorwatch.monitor.attention import span
from anchorwatch_plugin.night.preparing import Prepared

_ITEMS_SHOWN = 8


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
