"""A rig's host in its interactive terminal, in a tmux server of its own."""

import contextlib
import json
import os
import shlex
import subprocess
import tempfile
import time

import psutil
import tomlkit

from support.waiting import wait_until

# Whatever a host would fetch by default goes to a closed port on loopback.
_NO_NETWORK = {"HTTPS_PROXY": "http://127.0.0.1:9", "HTTP_PROXY": "http://127.0.0.1:9", "NO_PROXY": "127.0.0.1"}


def use_default_settings(rig):
    """Past the host's own onboarding, with none of the settings that headless runs need."""
    rig.env |= _NO_NETWORK | {"TERM": "tmux-256color"}
    if rig.name == "codex":
        config = tomlkit.parse(rig.config_file.read_text())
        del config["approval_policy"], config["features"]["daemon_auto_start"]
        config["projects"] = {str(rig.workspace): {"trust_level": "trusted"}}
        rig.config_file.write_text(tomlkit.dumps(config))
        return
    file = rig.home / ".claude.json"
    answered = {
        "hasCompletedOnboarding": True,
        "theme": "dark",
        "customApiKeyResponses": {"approved": [rig.env["ANTHROPIC_API_KEY"]], "rejected": []},
        "projects": {str(rig.workspace): {"hasTrustDialogAccepted": True}},
    }
    file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | answered))


class Terminal:
    def __init__(self, rig, *command):
        self.rig, self._folder = rig, tempfile.TemporaryDirectory(prefix="tmux-")
        rig.root = None
        line = shlex.join([*(f"{name}={value}" for name, value in rig.env.items()), *command])
        line = f'exec env -i TMUX="$TMUX" TMUX_PANE="$TMUX_PANE" {line}'
        self._tmux("new-session", "-d", "-x", "120", "-y", "50", "-c", str(rig.workspace), line)
        self._tmux("set-option", "-s", "escape-time", "0")
        self.process = psutil.Process(int(self._tmux("display-message", "-p", "#{pane_pid}")))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        print(self.screen)  # Shown if the test fails.
        self._tmux("kill-server")
        self.wait_for_exit()
        self._folder.cleanup()

    @property
    def screen(self):
        return self._tmux("capture-pane", "-p")

    def shows(self, *texts):
        wait_until(lambda: any(text in self.screen for text in texts), f"the screen to show {texts}")

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def press_until(self, key, condition):
        """A host drops a key that comes too soon after a dialog has opened, or after pasted text."""
        last = 0

        def has_taken_effect():
            nonlocal last
            if not (done := condition()) and time.monotonic() - last > 2:
                time.sleep(0.3)
                self.press(key)
                last = time.monotonic()
            return done

        wait_until(has_taken_effect, f"{key} to take effect")

    def submit(self, text, until):
        self.press("-l", text)
        self.shows(text)
        self.press_until("Enter", until)

    def has_exited(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            return self.process.status() == psutil.STATUS_ZOMBIE
        return True

    def wait_for_exit(self):
        wait_until(self.has_exited, "the host to exit")

    def _tmux(self, *arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", f"{self._folder.name}/socket", *arguments]
        return subprocess.run(command, capture_output=True, text=True).stdout


def stop_daemons(rig):
    """End what the host left of itself, such as Codex's shared daemon. They are known by this rig's throwaway home."""
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            homes = map(process.environ().get, ("CODEX_HOME", "CLAUDE_CONFIG_DIR"))
            if str(rig.home) in homes and os.path.basename(process.exe()).startswith(("codex", "claude")):
                process.kill()
