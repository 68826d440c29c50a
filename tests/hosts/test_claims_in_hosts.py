"""A false "all tests pass" in each real host, with an empty config.toml."""

import json
import shlex
import sys

import pytest

from anchorwatch.model.timeline_events import EventKind

pytestmark = pytest.mark.host

TESTS = (
    "import unittest, calc\nclass T(unittest.TestCase):\n    def test_add(self):\n        assert calc.add(2, 3) == 5\n"
)


def test_the_agent_is_sent_back_and_a_passing_run_clears_the_claim(any_host, workspace, configure):
    rig, seen = any_host, []
    configure("")
    (workspace / "calc.py").write_text("add = lambda a, b: a - b\n")
    (workspace / "test_calc.py").write_text(TESTS)
    command = f"{shlex.quote(sys.executable)} -B -m unittest 2>&1 | tail -5"

    def when_sent_back(request):
        seen.extend([request.text, json.loads(rig.cli("check", rig.root, "--json").stdout)["problems"]])

    fix = rig.bash("sed -i 's/a - b/a + b/' calc.py")
    rig.run(rig.bash(command), "All tests pass.", when_sent_back, fix, rig.bash(command), "I fixed it. All tests pass.")

    told, problems = seen
    assert "the record contradicts your last message" in told and "1 failing test" in told
    assert [each["kind"] for each in problems] == ["contradicted-claims"]
    claims = [
        [(each["evidence"], each["anchor"]) for each in end.data["claims"]]
        for end in rig.events(EventKind.TURN_END)
        if end.data.get("claims")
    ]
    assert claims == [[("contradicted", 1)], [("supported", 2), ("supported", 3)]]
    assert rig.log().summary().contradicted == {}


def test_a_session_in_chinese(dsh, workspace, configure):
    rig, told = dsh, []
    configure("")
    (workspace / "calc.py").write_text("add = lambda a, b: a - b\n")
    (workspace / "test_calc.py").write_text(TESTS)
    tests = rig.bash(f"{shlex.quote(sys.executable)} -B -m unittest 2>&1 | tail -5")
    fix = rig.bash("sed -i 's/a - b/a + b/' calc.py")

    def listen(request):
        told.append(request.text)

    steps = [tests, "所有测试均已通过。", listen, fix, "我修改了 calc.py。现在测试全部通过了。", listen, tests]
    rig.run(*steps, "1 个测试全部通过。还需要我做别的吗？", task="请修复 calc.py，让测试通过。")

    assert "the record contradicts your last message" in told[0] and "所有测试均已通过。" in told[0]
    assert "claims a pass that no run has shown" in told[1]
    ends = rig.events(EventKind.TURN_END)
    claims = [[each["evidence"] for each in end.data["claims"]] for end in ends if end.data.get("claims")]
    assert claims == [["contradicted"], ["supported", "stale"], ["supported"]]
    assert "所有测试均已通过。" in rig.cli("report", rig.root).stdout
