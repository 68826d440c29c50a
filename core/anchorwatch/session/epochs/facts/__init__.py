"""What the records say about a session, as text for a model, fitted to a byte budget."""

from anchorwatch.session.epochs.facts.fitting import Rank, Section, bullet, fenced, fit, size
from anchorwatch.session.epochs.facts.gathering import fact_sections, request_sections

__all__ = ["Rank", "Section", "bullet", "fact_sections", "fenced", "fit", "request_sections", "size"]
