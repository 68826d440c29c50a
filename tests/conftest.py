import os
import signal
import subprocess

import pytest
from hypothesis import HealthCheck, settings

from anchorwatch.store.sessions import Store
from support.shells import SHELL

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Run in the background or under nohup, pytest would pass its deafness to these on to the programs that it tests.
for name, handler in (("SIGINT", signal.default_int_handler), ("SIGHUP", lambda *_: None)):
    if name in signal.Signals.__members__ and signal.getsignal(signal.Signals[name]) is signal.SIG_IGN:
        signal.signal(signal.Signals[name], handler)

_OWN_SETTINGS = (
    "ANCHORWATCH_",
    "CLAUDE",
    "ANTHROPIC_",
    "CODEX_",
    "OPENAI_",
    "DSH_",
    "DEEPSEEK_",
    "XDG_",
    "GIT_",
    "DBUS_",
)


@pytest.fixture(autouse=True)
def throwaway_home(tmp_path, monkeypatch):
    """No test sees the developer's own store, hosts, credentials or git settings."""
    for name in [name for name in os.environ if name.startswith(_OWN_SETTINGS)]:
        monkeypatch.delenv(name)
    home = tmp_path / "home"
    home.mkdir()
    (home / ".gitconfig").write_text(
        "[user]\nname = test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
    )
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("SHELL", SHELL)
    monkeypatch.setenv("ANCHORWATCH_HOME", str(tmp_path / "store"))
    monkeypatch.setenv("ANCHORWATCH_MONITOR", "0")
    return home


@pytest.fixture(autouse=True)
def housekeeping_only_if_asked(request, monkeypatch):
    """A session starts a `gc` after a few seconds, which on a busy machine is in the middle of any test."""
    if not request.node.get_closest_marker("housekeeping"):
        monkeypatch.setattr("anchorwatch.session.pipeline.collect_if_due", lambda _: None)


@pytest.fixture
def store(throwaway_home):
    return Store()


@pytest.fixture
def configure(store):
    """Write config.toml."""

    def write(text):
        store.config.path.parent.mkdir(parents=True, exist_ok=True)
        store.config.path.write_text(text)

    return write


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path.resolve() / "project"
    folder.mkdir()
    return folder


@pytest.fixture
def git(workspace):
    """Makes the workspace a repository, and runs git in it."""

    def run(*arguments):
        return subprocess.run(["git", *arguments], cwd=workspace, check=True, capture_output=True, text=True).stdout

    run("init", "-q")
    return run
