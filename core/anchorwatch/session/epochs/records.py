"""What is stored about epochs."""

from typing import Literal

from anchorwatch.model.records import Natural, Record

Mode = Literal["handoff", "reanchor", "observe"]


class Epoch(Record, frozen=True):
    """How one agent's epoch began."""

    epoch: Natural
    at: Natural = 0
    agent: str | None = None
    mode: str = "handoff"
    """The `Mode` that was carried out, which on some hosts is not the one asked for."""
    trigger: str = ""
    """`start` for the first; otherwise the host's reason to compact, such as `pressure`, `overflow` or `manual`."""
    compaction: str = ""
    model: str = ""
    host_settings: dict[str, str] = {}
    """What would make two sessions unlike, such as the compaction threshold."""
    tokens_before: Natural | None = None
    task: str | None = None
    """What a subagent was asked to do."""
    budget: Natural | None = None
    handoff_bytes: Natural = 0
    left_out: tuple[str, ...] = ()
    tail_records: Natural = 0


class Reply(Record, frozen=True):
    """One answer of the model. Its text is counted, not stored."""

    at: Natural = 0
    model: str = ""
    input_tokens: Natural | None = None
    """The whole prompt, cached tokens included."""
    cache_read_tokens: Natural | None = None
    gated: bool = False
    """Only the bootstrap tools were offered."""
    first_call: str = ""
    sentences: Natural = 0
    we: Natural = 0
    lets: Natural = 0
