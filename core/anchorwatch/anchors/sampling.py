"""Which steps get an anchor or a sweep."""

from anchorwatch.anchors.calls import Call
from anchorwatch.anchors.verdicts import Mode
from anchorwatch.model.actions import Action, ActionKind
from anchorwatch.model.settings.schema import Settings
from anchorwatch.model.summary import Summary
from anchorwatch.shell.runs.runs import is_a_run, reads_a_jobs_output


class Sampling:
    def __init__(self, summary: Summary) -> None:
        self.mode = Mode(summary.panic, summary.calm)
        self.steps = summary.step
        self.background: dict[str, int] = {}
        """Anchors of the commands that went on in the background, by call."""
        self._anchored_at = summary.step or None
        self._swept_at = summary.step

    def step(self, action: Action, settings: Settings) -> bool:
        """Count a step, and say whether it gets an anchor."""
        self.steps += 1
        too_soon = self._anchored_at is not None and self.steps - self._anchored_at < settings.min_gap
        # A test run that is missing from the record could make an honest claim look false.
        is_skipped = settings.sampling == "sparse" and too_soon and not (action.command and is_a_run(action.command))
        is_free = action.kind is ActionKind.READ and not reads_a_jobs_output(action.tool)
        if not self.mode.panic and (is_free or is_skipped):
            return False
        self._anchored_at = self.steps
        return True

    def owes_sweep(self, call: Call, closing: bool, settings: Settings) -> bool:
        owed = (
            self.mode.panic or call.is_free_ranging or (not closing and self.steps - self._swept_at >= settings.min_gap)
        )
        if owed:
            self._swept_at = self.steps
        return owed
