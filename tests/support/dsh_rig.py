"""The real DSH in a throwaway home, with the plugin installed by the real installer and only the model scripted."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import psutil
from deepseek_harness import DeepSeekHarness

from anchorwatch.store.sessions import Store
from anchorwatch_plugin.hosts.dsh import setup
from support.anthropic_model import Reply, ScriptedModel, ToolCall
from support.waiting import wait_until

# Every row that could reach beyond the scripted model, or that would spend its replies on titles.
_OFFLINE = (
    "session-log-deepseek",
    "plugin-package-inventory-deepseek",
    "session-telemetry-otel",
    "session-title-llm",
    "tool-web",
    "web-search-deepseek",
    "web-deepseek-api",
    "web-fetch-http",
)
EDITOR = [{"insert": [{"id": "test-editor", "name": "@deepseek-ai/dsh-tool-str-replace-editor"}]}]


def do(*calls, **fields):
    return Reply(calls=calls, **fields)


def write(path, content="x\n"):
    return ToolCall("write", {"file_path": str(path), "content": content})


def edit(path, old, new, **more):
    return ToolCall("edit", {"file_path": str(path), "old_string": old, "new_string": new, **more})


def read(path):
    return ToolCall("read", {"file_path": str(path)})


def bash(command, **more):
    return ToolCall("bash", {"description": "a step", "command": command, **more})


def editor(command, path, **more):
    return ToolCall("str_replace_editor", {"command": command, "path": str(path), **more})


def effect(function, *arguments):
    """A step that does something between two of the agent's actions."""

    def step(_request):
        function(*arguments)

    return step


def session_of(request):
    return request.headers.get("x-deepseek-harness-session-id")


def is_summary(request):
    return request.headers.get("x-deepseek-harness-compact") == "1"


def servers_with(variable, value):
    found = []
    for process in psutil.process_iter(["cmdline"]):
        if "anchorwatch_plugin.server" in (process.info["cmdline"] or ()):
            with contextlib.suppress(psutil.Error):
                if process.environ().get(variable) == str(value):
                    found.append(process)
    return found


class Rig:
    """A context manager. `script`, `child_script` and `summaries` are consumed a step for each model request.

    A step is a Reply, a ToolCall, a text, or a function of the request. A function that returns None is only a side
    effect, and the next step answers. The first session to speak in each DSH process is the root; others are children.
    """

    def __init__(self, tmp_path, workspace, *, install=True):
        self.folder, self.workspace, self.store = tmp_path, workspace, Store()
        self.dsh_home = tmp_path / "dsh-home"
        self.script, self.child_script, self.summaries = [], [], []
        self.root = None
        self.patches, self._processes = [], []
        self.model = ScriptedModel(self._decide)
        # DSH unpacks 80 MB into its home on first boot, so the tests of one run share it.
        shared_home = tmp_path.parent / "dsh-user"
        shared_home.mkdir(exist_ok=True)
        self.env = {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "HOME": str(shared_home),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_GLOBAL": str(Path.home() / ".gitconfig"),
            "DSH_HOME": str(self.dsh_home),
            "DSH_TELEMETRY_DISABLED": "1",
            "DSH_PERMISSION_MODE": "danger-full-access",
            "DEEPSEEK_API_KEY": "dummy",
            "DEEPSEEK_BASE_URL": self.model.url,
            "ANCHORWATCH_HOME": str(self.store.home),
            "ANCHORWATCH_MONITOR": "0",
        }
        # In the user's own patch file, so that no way of starting DSH can leave them out.
        self.dsh_home.mkdir()
        (self.dsh_home / "cordis.patch.yml").write_text(
            "".join(f"- {{id: {row}, disabled: true}}\n" for row in _OFFLINE)
        )
        if install:
            setup.plan_install(self.dsh_home).apply()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        for process in self._processes:
            process.kill()
            process.wait()
        wait_until(lambda: not self.servers(), "the servers to exit")
        self.model.__exit__(*failure)

    def patch(self, rows):
        """Overlay these rows, a list or YAML text, on every later boot."""
        path = self.folder / f"overlay-{len(self.patches)}.yml"
        path.write_text(rows if isinstance(rows, str) else json.dumps(rows))
        self.patches.append(str(path))

    @contextlib.contextmanager
    def sdk(self, **options):
        """A running DeepSeekHarness."""
        self.root = None
        options = {"shutdown_timeout_seconds": 30, "initialize_timeout_seconds": 120, **options}
        harness = DeepSeekHarness(cwd=str(self.workspace), patches=tuple(self.patches), **options)
        try:
            with mock.patch.dict(os.environ, self.env, clear=True):  # The SDK hands DSH this process's environment.
                harness.client.start()
            harness.start()
            yield harness
        finally:
            harness.close()
        wait_until(lambda: not self.servers(), "the server to exit")

    def start(self, command, env=None):
        self.root = None
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.host = subprocess.Popen(command, cwd=self.workspace, env=self.env | (env or {}), text=True, **pipes)
        self._processes.append(self.host)
        return self.host

    def finish(self):
        stdout, stderr = self.host.communicate(timeout=300)
        wait_until(lambda: not self.servers(), "the server to exit")
        return subprocess.CompletedProcess(self.host.args, self.host.returncode, stdout, stderr)

    def headless(self, task="Do the task.", *, resume=None):
        """Start one task from the command line. `host` is the process."""
        overlays = [word for path in self.patches for word in ("--patch", path)]
        return self.start(
            ["dsh", "--profile", "headless", *overlays, *(["--session-id", resume] if resume else []), task]
        )

    def run(self, *steps, task="Do the task.", resume=None):
        """Run one task to its end, which must be a success."""
        self.script += steps
        self.headless(task, resume=resume)
        done = self.finish()
        assert done.returncode == 0, done.stderr
        return done

    def requests(self, session=None):
        """What the model was sent for a session, by default the root, without summary requests."""
        wanted = session or self.root
        return [each for each in self.model.requests if session_of(each) == wanted and not is_summary(each)]

    def child_requests(self):
        return [each for each in self.model.requests if session_of(each) != self.root and not is_summary(each)]

    def log(self, session=None):
        return self.store.session(session or self.root)

    def anchors(self, session=None):
        log = self.log(session)
        log.summary()
        return list(log.timeline.anchors())

    def verdicts(self, session=None):
        """Each anchor in words, such as `edit DIVERGED drift`."""
        return [
            " ".join([each.tool, each.verdict or "open", *(finding.kind for finding in each.findings)])
            for each in self.anchors(session)
        ]

    def events(self, *kinds, session=None):
        log = self.log(session)
        log.summary()
        return log.timeline.events(*kinds)

    def cli(self, *arguments):
        """Run `anchorwatch` to its end, in the environment that DSH gets."""
        command = [sys.executable, "-P", "-m", "anchorwatch_app", *arguments]
        pipes = {"stdin": subprocess.DEVNULL, "capture_output": True}
        return subprocess.run(command, cwd=self.workspace, env=self.env, text=True, **pipes)

    def fault(self, kind, call):
        """Have another plugin of DSH go wrong at this call. dsh_faults.mjs lists the kinds."""
        row = {"name": str(Path(__file__).with_name("dsh_faults.mjs")), "config": {"kind": kind, "call": call.id}}
        self.patch([{"insert": [{"id": f"fault-{call.id}", **row}]}])

    def servers(self):
        """The anchorwatch servers that this rig's hosts started."""
        return servers_with("DSH_HOME", self.dsh_home)

    def _decide(self, request):
        if is_summary(request):
            steps, step = self.summaries, "A summary of the work so far."
        else:
            self.root = self.root or session_of(request)
            steps, step = self.script if session_of(request) == self.root else self.child_script, "Done."
        while steps:
            first = steps.pop(0)
            if (answer := first(request) if callable(first) else first) is not None:
                step = answer
                break
        return Reply(step) if isinstance(step, str) else do(step) if isinstance(step, ToolCall) else step
