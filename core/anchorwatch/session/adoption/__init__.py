"""Picking up after a crash. `assess` and `preview_brief` only look; `adopt` and `stop_processes` act."""

from anchorwatch.history.outages.assessing import assess, fingerprint_chain, session_state
from anchorwatch.history.outages.lineage import is_adopted, successor_of
from anchorwatch.history.outages.processes import left_processes, stop_processes
from anchorwatch.history.outages.report import AdoptionReport, LeftProcess, OpenAnchor, what_happened
from anchorwatch.session.adoption.adopting import adopt, require_adoptable, take_over
from anchorwatch.session.adoption.brief import preview_brief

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
