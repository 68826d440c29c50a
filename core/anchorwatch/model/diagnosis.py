"""One line of `anchorwatch doctor`."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Diagnosis:
    level: Literal["ok", "note", "warning", "problem"]
    """Only a problem makes `doctor` exit non-zero."""
    subject: str
    message: str
    advice: str = ""
