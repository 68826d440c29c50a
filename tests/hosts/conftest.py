from functools import partial

import pytest

from support import dsh_rig, epoch_rig
from support.anthropic_model import ToolCall
from support.claude_rig import ClaudeRig
from support.codex_rig import CodexRig
from support.hook_driver import HookDriver
from support.hooked_rig import stop_hook_server
from support.opencode_rig import OpencodeRig
from support.waiting import wait_until


class DshRig(dsh_rig.Rig):
    """With the words that the other rigs have for an agent's steps."""

    name = "dsh"
    write, edit, bash = map(staticmethod, (dsh_rig.write, dsh_rig.edit, dsh_rig.bash))

    def ledger(self, tool, **arguments):
        return ToolCall(tool, arguments)

    def trust(self):
        """DSH asks for none."""

    def once(self, condition):
        return dsh_rig.effect(wait_until, condition)

    def compaction(self):
        self.patch([epoch_rig.SMALL_WINDOW, epoch_rig.SHORT_TAIL])
        return [epoch_rig.padded(), epoch_rig.pressure()]


RIGS = {
    "dsh": DshRig,
    "claude-code": ClaudeRig,
    "codex": CodexRig,
    "codex-code-mode": partial(CodexRig, code_mode=True),
    "opencode": OpencodeRig,
}


def _rig_fixture(*names, **options):
    @pytest.fixture(params=names)
    def rig(request, tmp_path, workspace):
        with RIGS[request.param](tmp_path, workspace, **options) as rig:
            yield rig

    return rig


any_host = _rig_fixture(*RIGS)
each_host = _rig_fixture("dsh", "claude-code", "codex", "opencode")
bare_host = _rig_fixture("dsh", "claude-code", "codex", install=False)
hooked_host = _rig_fixture("claude-code", "codex")
dsh = _rig_fixture("dsh")
any_codex = _rig_fixture("codex", "codex-code-mode")
codex = _rig_fixture("codex")
opencode = _rig_fixture("opencode")
claude = _rig_fixture("claude-code")


@pytest.fixture
def hooks(store, workspace):
    yield HookDriver(store, workspace)
    stop_hook_server(store)
