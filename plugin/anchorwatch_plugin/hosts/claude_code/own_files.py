"""Files that Claude Code rewrites itself, after or between the agent's writes."""

import re

_FRONT_MATTER = re.compile(rb"\A---\r?\n(.*?\n)?---\r?\n", re.DOTALL)
_STAMP = re.compile(rb"^ +(?:node_type: memory|originSessionId: )", re.MULTILINE)
_KEPT_BY_THE_HOST = re.compile(
    r"/projects/[^/]+/memory/.*\.md$|/agent-memory(?:-local)?/.*\.md$|/\.claude\.json$"
    r"|/\.claude/(?:settings(?:\.local)?\.json|scheduled_tasks\.json|plans/[^/]+\.md)$"
)


def is_rewritten_by_host(path: str) -> bool:
    return _KEPT_BY_THE_HOST.search(path) is not None


def same_memory(written: bytes, found: bytes) -> bool:
    """Whether `found` is this note, with the `metadata` that the host adds to a memory's front matter."""
    own, stamped = _FRONT_MATTER.match(written), _FRONT_MATTER.match(found)
    if not (stamped and _STAMP.search(stamped[0])):
        return False
    return (written[own.end() :] if own else written).strip() == found[stamped.end() :].strip()
