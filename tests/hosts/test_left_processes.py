"""What a command left running is told. What the host started for itself meanwhile is not."""

import shutil
import subprocess

import pytest

JOB = "touch started; for n in $(seq 3000); do test -e stop && break; sleep 0.1; done"


@pytest.mark.host
@pytest.mark.skipif(not shutil.which("setsid"), reason="needs setsid")
def test_a_process_that_a_command_left_is_told(hooked_host, workspace):
    rig = hooked_host
    if rig.name == "codex":  # Its sandbox would end the job along with the command.
        rig.options[rig.options.index("workspace-write")] = "danger-full-access"
    try:
        rig.run(rig.bash(f"setsid sh -c '{JOB}' >/dev/null 2>&1 & until test -e started; do sleep 0.1; done"))
        assert any(JOB in each.command for _, each in rig.log().timeline.processes())
    finally:
        (workspace / "stop").touch()


def test_the_hosts_own_helper_is_not_the_commands(hooks, workspace):
    helpers = []
    try:
        hooks.call("Bash", {"command": "ls"}, lambda: helpers.append(subprocess.Popen(["sleep", "600"], cwd=workspace)))
        assert hooks.verdicts() == ["OK"]
    finally:
        for each in helpers:
            each.kill()
            each.wait()
