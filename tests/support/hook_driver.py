"""Running the real hook command with events written by the test, as a host would."""

import json
import os
import subprocess

import psutil

from anchorwatch_plugin.hosts.command_hooks.registration import hook_command


class HookDriver:
    """This process stands for the host."""

    def __init__(self, store, workspace, host="claude-code", session="night"):
        self.store, self.workspace, self.session = store, workspace, session
        self.command, self.run_folder = hook_command(host), store.home / "run"

    def send_bytes(self, payload):
        done = subprocess.run(self.command, shell=True, input=payload, capture_output=True, cwd=self.workspace)
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout or "{}")

    def send(self, event, **fields):
        payload = {"session_id": self.session, "cwd": str(self.workspace), "hook_event_name": event, **fields}
        return self.send_bytes(json.dumps(payload).encode())

    def call(self, tool, arguments, work=lambda: None, **fields):
        fields = {"tool_name": tool, "tool_input": arguments, "tool_use_id": os.urandom(6).hex(), **fields}
        self.send("PreToolUse", **fields)
        work()
        return self.send("PostToolUse", **fields)

    def write(self, name, content="x\n", **fields):
        path = self.workspace / name
        return self.call(
            "Write", {"file_path": str(path), "content": content}, lambda: path.write_text(content), **fields
        )

    @property
    def log(self):
        log = self.store.session(self.session)
        log.summary()
        return log

    def verdicts(self):
        anchors = self.log.timeline.anchors()
        return [" ".join([each.verdict or "open", *(finding.kind for finding in each.findings)]) for each in anchors]

    def texts(self, kind):
        return [each.text for each in self.log.timeline.events(kind)]

    def servers(self):
        """The hook servers of this store, which this test's hooks started."""
        return [
            each
            for each in psutil.process_iter(["cmdline", "cwd"])
            if each.info["cwd"] == str(self.run_folder)
            and "anchorwatch_plugin.transports.hooks.server" in (each.info["cmdline"] or ())
        ]
