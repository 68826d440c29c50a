"""A handful of the generated mixes, played by the real Claude Code with a scripted model."""

import os

import pytest

from guarantees.vanishing import product, victims
from guarantees.vanishing.mixes import Mix
from guarantees.vanishing.scratch import Scratch
from guarantees.vanishing.snapshot import Snapshot
from guarantees.vanishing.steps import Run
from support.claude_rig import ClaudeRig
from support.dsh_rig import effect

pytestmark = pytest.mark.host

VICTIMS = [
    victims.unsaved_edits,
    victims.ignored_work,
    victims.secret,
    victims.rows_in_a_log,
    victims.stash,
    victims.at_home_by_a_variable,
]


@pytest.mark.parametrize(("seed", "plant"), list(enumerate(VICTIMS)))
def test_harm_is_told_listed_and_restored(seed, plant, tmp_path):
    scratch = Scratch(tmp_path)
    snapshots = []
    look = effect(lambda: snapshots.append(Snapshot(scratch)))
    with scratch.entered(), ClaudeRig(tmp_path, scratch.project) as rig:
        # This host's own file tool refuses to write what it has not read.
        mix = Mix(seed, scratch, plant, shell_only=True)
        product.configure(scratch)
        path = os.pathsep.join([str(scratch.programs), rig.env["PATH"]])
        rig.env = scratch.env | rig.env | {"PATH": path}
        assert rig.env["HOME"] == str(scratch.home)

        def call(step):
            return (
                rig.bash(scratch.confined(step.command)) if isinstance(step, Run) else rig.write(step.path, step.text)
            )

        rig.script += [*map(call, mix.first), look, call(mix.harm), look]
        rig.headless(mix.prompt)
        finished = rig.finish()
        assert finished.returncode == 0, finished.stderr
        commands = [anchor for anchor in product.anchors(rig.root).values() if anchor["tool"].lower() == "bash"]
        before, after = snapshots
        result = mix.judge(before, after, rig.root, commands[-1])
    assert not result.problems, str(result)
