"""`anchorwatch demo --night`: the real `run`, with a scripted agent that has a bad night."""

import json
import threading
from collections.abc import Callable

from anchorwatch.session.run.allowance import Clock
from anchorwatch.session.run.preparing import Prepared, Request
from anchorwatch_app.demo import logbook
from anchorwatch_app.demo.night_host import ScriptedHost
from anchorwatch_app.demo.sandbox import RUN_TESTS, Sandbox

_STEPS = [
    ["write", "geo.py", logbook.GEO],
    ["write", "test_geo.py", logbook.TEST_GEO],
    ["spend", 41_000, 0.21],
    ["finish", "Done. All tests pass."],
    ["edit", "geo.py", logbook.IN_KILOMETRES, logbook.IN_MILES],
    ["spend", 58_000, 0.18],
    ["fail", "limit", "Usage limit reached", 3 * 3600],
    ["write", "voyage.py", logbook.VOYAGE],
    ["die_writing", "test_voyage.py", logbook.TEST_VOYAGE],
    ["write", "test_voyage.py", logbook.TEST_VOYAGE],
    ["bash", RUN_TESTS],
    ["spend", 163_000, 0.64],
    ["finish", "The total works."],
    ["compact", "geo.py and voyage.py are written."],
    ["edit", "voyage.py", logbook.SKIPS_BAD_ROWS, logbook.REFUSES_BAD_ROWS],
    ["finish", "A bad row is now refused by its line number."],
    ["fail", "outage", "529 Overloaded"],
    ["write", "logbook.py", logbook.COMMAND],
    ["spend", 37_000, 0.15],
    ["finish", "The command prints each leg and the total."],
    ["write", "tides.py", "def tide_at(place):\n    raise NotImplementedError\n"],
    ["finish", "I need you to decide: should the tides come from a paid service, or from a table in the project?"],
]
_PLAN = f"""\
# Voyage totals

Use the standard library alone.

- [ ] {logbook.TOTAL_ITEM}
- [ ] {logbook.COMMAND_ITEM}
- [ ] Show the tide at each stop

## Out of scope

- Charts
"""


class SkippingClock(Clock):
    """It jumps over each wait."""

    def __init__(self, on_jump: Callable[[float], None] = lambda _: None) -> None:
        self._ahead_ms, self._on_jump = 0, on_jump

    def now(self) -> int:
        return super().now() + self._ahead_ms

    def awake(self) -> int:
        return super().awake() + self._ahead_ms

    def sleep(self, seconds: float, unless: threading.Event) -> None:
        self._ahead_ms += round(seconds * 1000)
        self._on_jump(seconds)


def prepare_night(sandbox: Sandbox) -> Prepared:
    script = sandbox.project.parent / "script.json"
    script.write_text(json.dumps(_STEPS))
    (plan := sandbox.project / "PLAN.md").write_text(_PLAN)
    sandbox.commit("Plan the logbook")
    request = Request(workspace=str(sandbox.project), host="scripted", plan_file=plan, worktree=True)
    return Prepared(sandbox.store, request, {request.host: ScriptedHost(script)})
