"""What the monitor does for `anchorwatch run`: it assesses its turns."""

from anchorwatch.model.clock import now_ms
from anchorwatch.model.timeline_events import Failure
from anchorwatch.monitor.attention.assessing import FAILURES, Activity, assess
from anchorwatch.store.sessions import SessionLog

_STUCK = (Activity.STALLED, Activity.LOOPING)


class TurnAssessor:
    def why_stuck(self, log: SessionLog) -> str:
        summary, settings = log.summary(), log.settings()
        attention = assess(summary, settings, now_ms())
        # Before its first prompt and after its last answer, a host that hangs shows no stall.
        is_lingering = summary.phase in ("idle", "ended") and not (summary.verifying or summary.open)
        if is_lingering and summary.silence(now_ms()) > max(settings.alerts.stall_after, 60) * 1000:
            return "the host did nothing, and did not exit"
        return f"it was interrupted because of {attention.detail}" if attention.activity in _STUCK else ""

    def in_words(self, failure: Failure) -> str:
        return f"it {FAILURES['limit']}" if failure.kind == "limit" else FAILURES[failure.kind]
