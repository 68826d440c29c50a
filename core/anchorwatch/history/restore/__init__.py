"""Putting files back. A `plan_*` function only looks; `apply` writes, after a safety copy of all that it replaces."""

from anchorwatch.history.restore.applying import Restored, apply
from anchorwatch.history.restore.moments import plan_at, plan_before_prompt, plan_before_row
from anchorwatch.history.restore.planning import plan_before, plan_to_recorded, plan_to_verified, plan_undo
from anchorwatch.history.restore.steps import RestorePlan, Skipped, Step, diff_of_step
from anchorwatch.history.restore.taking_out import Clash, Removal, plan_without

__all__ = [
    "Clash",
    "Removal",
    "RestorePlan",
    "Restored",
    "Skipped",
    "Step",
    "apply",
    "diff_of_step",
    "plan_at",
    "plan_before",
    "plan_before_prompt",
    "plan_before_row",
    "plan_to_recorded",
    "plan_to_verified",
    "plan_undo",
    "plan_without",
]
