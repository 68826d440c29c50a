"""`anchorwatch run` with the demo's scripted host: real processes, and quick."""

import json
import os
import subprocess

from anchorwatch.store.sessions import Store
from support.audits import report
from support.night_command import COMMAND, script_for
from support.waiting import wait_until

DONE = ["finish", "Done."]
LINES = "".join(f"line {number}\n" for number in range(20))


class ScriptedNight:
    def __init__(self, folder, workspace):
        self.folder, self.workspace, self.store = folder, workspace, Store(folder / "store")
        self._script, self.processes = folder / "script.json", []
        self.env = os.environ | {
            "NIGHT_SCRIPT": str(self._script),
            "ANCHORWATCH_HOME": str(self.store.home),
            "ANCHORWATCH_MONITOR": "0",
        }
        self.script()
        self.configure()

    def configure(self, more=""):
        """Its verifier believes everything, so only the checks stand between a claim and `verified`."""
        self.store.home.mkdir(exist_ok=True)
        verifier = json.dumps(["printf", "%s", report()])
        self.store.config.path.write_text(f"deadline = 60\n{more}\n[verifier]\ncommand = {verifier}\n")

    def script(self, *steps):
        self._script.write_text(json.dumps(steps))

    def script_item(self, first_word, *steps):
        script_for(self._script, first_word).write_text(json.dumps(steps))

    def start(self, *arguments):
        return self.start_command("run", "--host", "scripted", "--yes", "--json", *arguments)

    def start_command(self, *arguments):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [*COMMAND, *map(str, arguments)]
        self.processes.append(subprocess.Popen(command, cwd=self.workspace, env=self.env, text=True, **pipes))
        return self.processes[-1]

    def command(self, *arguments):
        """Its exit code, and all that it printed."""
        process = self.start_command(*arguments)
        printed = "".join(process.communicate(timeout=300))
        assert "Traceback" not in printed, printed
        return process.returncode, printed

    def land(self, *arguments):
        return self.finish(self.start_command("land", "--yes", "--json", *arguments))

    def status(self):
        return json.loads(self.command("status", "--json")[1])

    def wait_for_its_end(self):
        """Of the one run that goes on in the background."""
        (record,) = self.store.home.glob("runs/*/run.json")
        wait_until(lambda: json.loads(record.read_bytes())["process"] is None)

    def finish(self, process):
        """Its JSON, with `exit` and `said`."""
        stdout, stderr = process.communicate(timeout=300)
        assert "Traceback" not in stderr, stderr
        return json.loads(stdout or "{}") | {"exit": process.returncode, "said": stderr}

    def run(self, *arguments):
        return self.finish(self.start(*arguments))

    @property
    def prompts(self):
        return (self.folder / "prompts").read_text().split("\0")[:-1]

    @property
    def had_two_hosts(self):
        return (self.folder / "two-hosts").exists()
