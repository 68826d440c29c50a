"""Picking up after a crash. `assess` and `preview_brief` only look; `adopt` and `stop_processes` act."""

from anchorwatch.adoption.adopting import adopt, require_adoptable, take_over
from anchorwatch.adoption.assessing import assess, fingerprint_chain, session_state
from anchorwatch.adoption.brief import preview_brief
from anchorwatch.adoption.lineage import is_adopted, successor_of
from anchorwatch.adoption.report import AdoptionReport, LeftProcess, OpenAnchor, what_happened
from anchorwatch.adoption.survivors import left_processes, stop_processes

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
