"""Picking up after a crash. `assess` and `preview_brief` only look; `adopt` and `stop_processes` act."""

from anchorwatch.recovery.adoption.adopting import adopt, require_adoptable, take_over
from anchorwatch.recovery.adoption.assessing import assess, fingerprint_chain, session_state
from anchorwatch.recovery.adoption.brief import preview_brief
from anchorwatch.recovery.adoption.lineage import is_adopted, successor_of
from anchorwatch.recovery.adoption.processes import left_processes, stop_processes
from anchorwatch.recovery.adoption.report import AdoptionReport, LeftProcess, OpenAnchor, what_happened

__all__ = [
    "AdoptionReport",
    "LeftProcess",
    "OpenAnchor",
    "adopt",
    "assess",
    "fingerprint_chain",
    "is_adopted",
    "left_processes",
    "preview_brief",
    "require_adoptable",
    "session_state",
    "stop_processes",
    "successor_of",
    "take_over",
    "what_happened",
]
