"""Which rows of a timeline a reader wants."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from anchorwatch.model.text import one_line
from anchorwatch.store import codec
from anchorwatch.store.index_writer import path_key

IS_REJECTED = "kind = 'round' AND NOT ifnull(json_extract(event, '$.data.progress'), 0)"
# Each part has an index of its own, so no row that is in order is looked at.
_IS_TROUBLE = f"""seq IN (
    SELECT seq FROM rows INDEXED BY rows_by_verdict WHERE verdict IN ('DIVERGED', 'UNCHECKED') UNION ALL
    SELECT seq FROM rows INDEXED BY rows_by_kind WHERE kind IN ('panic', 'crashed', 'gap', 'contradicted') UNION ALL
    SELECT seq FROM rows INDEXED BY rows_by_kind WHERE {IS_REJECTED} UNION ALL
    SELECT seq FROM rows INDEXED BY damaged WHERE damage != ''
)"""
_IS_ANCHOR = "seq IN (SELECT seq FROM rows INDEXED BY rows_by_kind WHERE kind = 'anchor' AND anchor = ?)"
_IN_LIST = "IN (SELECT value FROM json_each(?))"


@dataclass(frozen=True, kw_only=True)
class RowFilter:
    """A row must meet every condition that is set."""

    kind: str | None = None
    verdicts: Collection[str] = ()
    """Anchors with one of these verdicts. `OPEN` stands for none yet."""
    tool: str | None = None
    path: str | None = None
    """Rows that changed this file, or declared that they would."""
    terms: Collection[tuple[str | int, bool]] = ()
    """A case-folded word or an anchor's number, and whether the row must have it or must not."""
    trouble_only: bool = False
    anchors: Collection[int] | None = None
    after_anchor: int | None = None
    """Later anchors, and the events that follow this one."""
    seqs: Collection[int] | None = None
    not_seqs: Collection[int] = ()
    after_seq: int | None = None
    up_to_seq: int | None = None


def sql_condition(wanted: RowFilter) -> tuple[str, list[Any]]:
    """The filter as a WHERE clause on `rows`, and its parameters."""
    conditions, values = ["1"], list[Any]()

    def require(condition: str, *parameters: Any) -> None:
        conditions.append(f"({condition})")
        values.extend(parameters)

    if wanted.kind is not None:
        require("kind = ?", str(wanted.kind))
    if wanted.verdicts:
        tests = ["kind = 'anchor' AND verdict IS NULL" if each == "OPEN" else "verdict = ?" for each in wanted.verdicts]
        require(" OR ".join(tests), *(str(each) for each in wanted.verdicts if each != "OPEN"))
    if wanted.tool:
        require("tool = ? COLLATE NOCASE", one_line(wanted.tool))
    if wanted.path:
        changed = "seq IN (SELECT seq FROM changes WHERE path = ?)"
        require(f"{changed} OR (kind = 'anchor' AND text = ?)", path_key(wanted.path), one_line(wanted.path, 400))
    if wanted.trouble_only:
        require(_IS_TROUBLE)
    for term, is_wanted in wanted.terms:
        test = _IS_ANCHOR if isinstance(term, int) else "instr(search, ?)"
        require(test if is_wanted else f"NOT {test}", term)
    if wanted.anchors is not None:
        require(f"kind = 'anchor' AND anchor {_IN_LIST}", codec.dumps(list(wanted.anchors)))
    if wanted.after_anchor is not None:
        require("anchor >= ? AND (anchor > ? OR kind != 'anchor')", wanted.after_anchor, wanted.after_anchor)
    if wanted.seqs is not None:
        require(f"seq {_IN_LIST}", codec.dumps(list(wanted.seqs)))
    if wanted.not_seqs:
        require(f"seq NOT {_IN_LIST}", codec.dumps(list(wanted.not_seqs)))
    if wanted.after_seq is not None:
        require("seq > ?", wanted.after_seq)
    if wanted.up_to_seq is not None:
        require("seq <= ?", wanted.up_to_seq)
    return " AND ".join(conditions), values
