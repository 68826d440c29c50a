"""What NotebookEdit leaves. The host writes the whole notebook anew and invents cell ids, so cells are compared."""

import json
import re
from collections.abc import Mapping
from typing import Any

from anchorwatch.model.actions import Inapplicable

_NOT_A_NOTEBOOK = (ValueError, LookupError, TypeError, AttributeError)


def edited_notebook(arguments: Mapping[str, Any], before: bytes | None) -> bytes:
    try:
        notebook = json.loads(before or b"")
        _edit_cells(notebook["cells"], arguments)
    except _NOT_A_NOTEBOOK as error:
        raise Inapplicable("the file is not a notebook with that cell") from error
    return json.dumps(notebook, indent=1, ensure_ascii=False).encode(errors="backslashreplace")


def same_cells(predicted: bytes, found: bytes) -> bool:
    try:
        return _cells(predicted) == _cells(found)
    except _NOT_A_NOTEBOOK:
        return False


def _cells(content: bytes) -> list[tuple[str, str, Any]]:
    cells = json.loads(content)["cells"]
    return [(cell["cell_type"], "".join(cell["source"]), cell.get("outputs") or []) for cell in cells]


def _edit_cells(cells: list[dict[str, Any]], arguments: Mapping[str, Any]) -> None:
    mode, wanted = arguments.get("edit_mode") or "replace", arguments.get("cell_id")
    index = _index_of(cells, wanted) if wanted else -1
    if mode == "delete":
        del cells[index]
        return
    if mode == "insert":
        index += 1
        cells.insert(index, {"cell_type": "code", "metadata": {}})
    cell = cells[index]
    cell.update(source=arguments["new_source"], cell_type=arguments.get("cell_type") or cell["cell_type"])
    if cell["cell_type"] == "code":
        cell.update(execution_count=None, outputs=[])
    else:
        cell.pop("execution_count", None)
        cell.pop("outputs", None)


def _index_of(cells: list[dict[str, Any]], wanted: str) -> int:
    ids = [cell.get("id") for cell in cells]
    position = re.fullmatch(r"cell-(\d+)", wanted)
    return int(position[1]) if position and wanted not in ids else ids.index(wanted)
