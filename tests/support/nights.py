"""`anchorwatch run` with the demo's scripted host: real processes, and quick."""

import json
import os
import random
import subprocess
import time

from anchorwatch.store.sessions import Store
from support.audits import report
from support.night_command import COMMAND

DONE = ["finish", "Done."]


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

    def start(self, *arguments):
        command = [*COMMAND, "run", "--host", "scripted", "--yes", "--json", *map(str, arguments)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.processes.append(subprocess.Popen(command, cwd=self.workspace, env=self.env, text=True, **pipes))
        return self.processes[-1]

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


def soak(seed, folder):
    """One night of random trouble. Returns its outcome, how often `run` was killed, and the rules that it broke."""
    chance, workspace = random.Random(seed), folder / "project"
    workspace.mkdir()
    night = ScriptedNight(folder, workspace)
    check = "grep -qx good a.txt && test ! -e broken"
    trouble = [
        [DONE],
        [["fail", "limit", "429", 3600]],
        [["fail", "outage", "529"]],
        [["die_writing", "a.txt", "good\n"]],
        [["bash", "touch broken"], DONE, ["bash", "rm broken"]],
        [["bash", "touch broken"]],
        [["bash", "sleep 0.5"]],
        [["compact", "So far, so good."]],
    ]
    steps = []
    for _ in range(2):
        steps += [step for each in chance.choices(trouble, k=chance.randint(0, 2)) for step in each]
        steps += [["write", "a.txt", chance.choice(["good\n"] * 5 + ["bad\n"])], DONE]
    night.script(*steps)
    (folder / "plan.md").write_text("- [ ] One\n- [ ] Two\n")
    process, kills = night.start("--plan", folder / "plan.md", "--check", check), 0
    while chance.random() < 0.4:
        turns = (line for line in process.stderr if " Turn " in line or " Verifying " in line)
        if [next(turns, None) for _ in range(chance.randint(1, 3))][-1] is None:
            break
        time.sleep(chance.uniform(0, 0.5))  # Not a wait: it spreads the kills over every moment of a turn.
        process.kill()
        process.communicate()
        (record,) = (night.store.home / "runs").iterdir()
        process, kills = night.start("--continue", record.name), kills + 1
    result = night.finish(process)
    rules = {
        "two hosts at once": night.had_two_hosts,
        "verified with a failing check": result["exit"] == 0 and subprocess.call(check, shell=True, cwd=workspace) != 0,
        f"ended oddly: {result['said'][-600:]}": result.get("outcome") not in ("verified", "no-progress"),
    }
    return result.get("outcome"), kills, [rule for rule, is_broken in rules.items() if is_broken]
