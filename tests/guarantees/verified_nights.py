"""One seeded night of trouble under `run`, then `land`. The judge, git and a fresh clone, knows none of our rules."""

import random
import subprocess
import time
from typing import NamedTuple

from support.nights import DONE, ScriptedNight
from support.projects import editable_project, npm_workspace

OPERATORS = "a line that only the operator has written"
PLACES = (["--worktree"], ["--commit"], ["--jobs", "2"], ["--jobs", "3"])


class Verdict(NamedTuple):
    outcome: str
    commits: int
    kills: int
    land_kills: int
    broken: list[str]


def sh(line, folder):
    return subprocess.run(line, shell=True, cwd=folder, capture_output=True, text=True)


def play(seed, folder):
    chance, workspace = random.Random(seed), folder / "project"
    workspace.mkdir()
    night, place = ScriptedNight(folder, workspace), PLACES[seed % len(PLACES)]
    project = chance.choice((editable_project, npm_workspace))(workspace)
    names = [f"Item{number}" for number in range(1, chance.randint(2, 4) + 1)]
    checks = {name: f"grep -qs {name} {name}.*" for name in names}
    for name in names:
        night.script_item(name, *_steps(chance, name, project))
    (workspace / "PLAN.md").write_text("".join(f"- [ ] {name} (check: `{checks[name]}`)\n" for name in names))
    sh("echo '*.local' >> .gitignore; echo notes > notes.txt; git add .; git commit -qm Plan", workspace)
    sh(f"echo {OPERATORS} | tee -a notes.txt draft.txt my.local", workspace)

    result, kills = _run_with_kills(chance, night, "--plan", "PLAN.md", "--check", project.check, *place)
    if "items" not in result or result["outcome"] not in ("verified", "no-progress"):
        return Verdict("odd", 0, kills, 0, [f"ended oddly: {result['said'][-900:]}"])
    verified = [item for item in result["items"] if item["state"] == "verified"]
    rejected = [item["text"] for item in result["items"] if item not in verified]
    broken = ["two hosts at once"] if night.had_two_hosts else []
    commits = [item for item in verified if item["commit"]]
    for item in commits:
        broken += _judge(folder, item["commit"], project, [checks[item["text"]]], rejected)
    land_kills, all_checks = 0, [checks[item["text"]] for item in verified]
    if result["branch"]:
        on_branch = sh(f"git rev-list main..{result['branch']}", workspace).stdout.split()
        if set(on_branch) != {item["commit"] for item in commits}:
            broken.append("the branch holds other commits than the verified ones")
        land_kills, landed = _land_with_kills(chance, night)
        if landed["exit"]:
            broken.append(f"not landed: {landed['said'][-600:]}")
    broken += _judge(folder, "main", project, all_checks, rejected)
    if sh(f"grep -l '{OPERATORS}' notes.txt draft.txt my.local | wc -l", workspace).stdout.strip() != "3":
        broken.append("the operator's unsaved work is gone")
    if (status := sh("git status --short", workspace).stdout) != " M notes.txt\n?? draft.txt\n":
        broken.append(f"the operator's checkout is not as they left it: {status!r}")
    return Verdict(result["outcome"], len(commits), kills, land_kills, broken)


def _steps(chance, name, project):
    half = ["write", f"half-{name}.txt", f"unfinished work on {name}\n"]
    trouble = [
        [DONE],
        [["fail", "limit", "429", 3600]],
        [["fail", "outage", "529"]],
        [["die_writing", f"{name}.txt", "nothing of use\n"]],
        [["write", f"{name}.local", name], DONE],
        [["write", f"{name}.txt", name], ["write", project.source, project.broken], DONE],
        [half, ["bash", f"git add {half[1]} && git commit -qm wip"]],
        [["compact", "So far, so good."]],
    ]
    steps = [step for each in chance.choices(trouble, k=chance.randint(0, 2)) for step in each]
    endings = [
        [["write", f"{name}.txt", name], ["write", project.source, project.changed], DONE],
        [half, ["write", f"{name}.txt", name], ["write", project.source, project.broken], DONE],
        [half, ["finish", "Should it be red or blue?"]],
    ]
    return [*steps, *chance.choices(endings, weights=(6, 1, 1))[0]]


def _run_with_kills(chance, night, *arguments):
    process, kills = night.start(*arguments), 0
    while chance.random() < 0.55:
        moments = (
            line for line in process.stderr if any(word in line for word in (" Turn ", "erif", "Checking", "Setting"))
        )
        if [next(moments, None) for _ in range(chance.randint(1, 5))][-1] is None:
            break
        time.sleep(chance.uniform(0, 0.8))  # Not a wait: it spreads the kills over every moment.
        process.kill()
        process.communicate()
        (record,) = (night.store.home / "runs").iterdir()
        process, kills = night.start("--continue", record.name), kills + 1
    return night.finish(process), kills


def _land_with_kills(chance, night):
    if chance.random() < 0.5:
        sh("echo later > later.txt; git add later.txt; git commit -qm Later", night.workspace)
    kills = 0
    while chance.random() < 0.5:
        process = night.start_command("land", "--yes", "--json")
        process.stderr.readline()
        time.sleep(chance.uniform(0, 1.5))  # As above.
        kills += process.poll() is None
        process.kill()
        process.communicate()
    return kills, night.land()


def _judge(folder, commit, project, checks, rejected):
    clone = folder / f"clone-{commit}"
    made = sh(f"git clone -q project {clone} && cd {clone} && git checkout -q {commit}", folder)
    broken = [f"{commit} cannot be checked out"] if made.returncode or sh(project.install, clone).returncode else []
    broken += [f"{commit} fails `{check}`" for check in (project.check, *checks) if sh(check, clone).returncode]
    if sh(f"git grep -q '{OPERATORS}'", clone).returncode == 0:
        broken.append(f"{commit} holds the operator's work")
    files = sh("git ls-files", clone).stdout
    ticked = sh("grep -F '[x]' PLAN.md", clone).stdout
    return broken + [f"{commit} holds something of {name}" for name in rejected if name in files + ticked]
