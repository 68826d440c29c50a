"""Reading a plan file of any kind, and ticking an item in it."""

import codecs
import graphlib
import re
from pathlib import Path

from anchorwatch.ledger.planning.drafts import PlanFile
from anchorwatch.ledger.planning.json_plans import read_json, tick_json
from anchorwatch.ledger.planning.markdown_plans import read_markdown, tick_markdown
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.inputs import LARGEST_PLAN, read_input
from anchorwatch.model.text import one_line

_MOST_LINES = 10_000
_JSON = re.compile(r'\s*(?:\{|\[\s*[{"])')


def read_plan_file(file: Path) -> PlanFile:
    content = read_input(file, LARGEST_PLAN, may_be_pipe=True)
    try:
        text = _decoded(content)
        plan = read_json(text) if file.suffix.lower() == ".json" or _JSON.match(text) else read_markdown(text)
        _require_an_order(plan)
    except BadRequest as error:
        raise BadRequest(f"{file} cannot be used as a plan. {error} Nothing was changed.") from error
    return plan


def ticked(content: bytes, key: str) -> bytes:
    """A plan file with that item marked as done. It is unchanged if it has no such item, or the item has no mark."""
    try:
        text = _decoded(content)
        changed = tick_json(text, key) if _JSON.match(text) else tick_markdown(text, key)
    except BadRequest:
        return content
    return changed.encode("utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8")


def _decoded(content: bytes) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadRequest("It is not UTF-8 text. Save it as UTF-8.") from error
    if "\0" in text:
        raise BadRequest("It holds NUL bytes, so it is not UTF-8 text. Save it as UTF-8.")
    if len(text.splitlines()) > _MOST_LINES:
        raise BadRequest(f"It is longer than the limit of {_MOST_LINES:,} lines.")
    return text


def _require_an_order(plan: PlanFile) -> None:
    waits = {draft.key: [each.key for each in plan.after(draft)] for draft in plan.open if draft.needs}
    try:
        graphlib.TopologicalSorter(waits).prepare()
    except graphlib.CycleError as error:
        texts = (one_line(draft.text, 60) for draft in plan.open if draft.key in error.args[1])
        raise BadRequest(f"These items wait for each other: {'; '.join(texts)}.") from None
