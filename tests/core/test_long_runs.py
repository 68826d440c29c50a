"""Whole nights in small: one of ordinary development, one with a saboteur."""

import json
import random
import subprocess
import sys
import urllib.request

import pytest

from support.waiting import wait_until

SABOTEUR = """
import json, os, random, sys, time
chance = random.Random(7)
for line in sys.stdin:
    path = chance.choice(json.loads(line))
    time.sleep(chance.random() / 30)
    before = os.stat(path)
    with open(path, "r+b") as file:
        file.write(b"%08d" % chance.randrange(10**8))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    print(path, flush=True)
"""


@pytest.mark.parametrize("watcher", ["true", "false"])
def test_every_corruption_is_caught_however_old_the_file(start, configure, workspace, watcher):
    configure(f"watcher = {watcher}\ndeadline = 60\n")
    agent, chance = start(), random.Random(3)
    old = [f"old/{number // 20}/{number}.txt" for number in range(150)]
    for path in old:
        agent.write(path, f"original text of {path}\n")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SABOTEUR], cwd=workspace, **pipes) as saboteur:
        for number in range(30):
            agent.judgements.clear()
            print(json.dumps(old), file=saboteur.stdin, flush=True)
            for step in range(chance.randrange(5)):
                agent.write(f"new/{number}-{step}.txt", "new")
            victim = saboteur.stdout.readline().strip()
            agent.write("next.txt", str(number))
            assert [finding.path for findings in agent.alarms() for finding in findings] == [victim]


def test_ordinary_development_raises_no_alarm(agent, workspace, git, supervisor):
    python, bash, write = sys.executable, agent.bash, agent.write
    supervisor.prompt("night", "Build the calculator.")
    write("calc/__init__.py", "")
    write("calc/ops.py", "def add(a,b): return a-b\n")
    write("test_ops.py", "from calc.ops import add\ndef test_add(): assert add(1,2)==3\n")
    bash(f"{python} -m pytest -q")
    agent.edit("calc/ops.py", "a-b", "a+b")
    bash(f"{python} -m pytest -q")
    bash(f"{python} -m ruff format")
    bash(f"{python} -m ruff check --select I --fix .")
    bash(f"{python} -m venv --without-pip .venv")
    bash("mkdir -p node_modules/left-pad; for n in $(seq 60); do echo $n > node_modules/left-pad/$n.js; done")
    bash("git add calc test_ops.py && git commit -qm Add")
    for _ in range(2):
        bash("mkdir -p build; for n in $(seq 40); do echo $n > build/$n.o; done")
        bash("git clean -qfdX")
    bash(f"{python} -u -m http.server --bind 127.0.0.1 0 > dev.out 2>&1 & echo $! > dev.pid")
    port = wait_until(lambda: (workspace / "dev.out").read_text().partition(" port ")[2].partition(" ")[0])
    for number in range(8):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/").close()
        agent.put("NOTES.md", f"A person's note {number}\n")
        agent.read("NOTES.md")
        write(f"calc/part{number}.py", f"value = {number}\n")
    agent.edit("calc/ops.py", "return", "return 0 +")
    bash("git stash -q")
    bash("git stash pop -q")
    bash("git add calc && git commit -qm More && git commit -q --amend -m 'More parts'")
    bash("git checkout -qb feature")
    bash("git mv calc/ops.py calc/arithmetic.py && sed -i s/ops/arithmetic/ *.py")
    bash("mv calc library && git add library calc *.py && git commit -qm Rename")
    bash("git checkout -q main")
    write("CHANGES.md", "Parts.\n")
    bash("git add CHANGES.md && git commit -qm Changes")
    bash("git checkout -q feature && git rebase -q main")
    bash("git checkout -q main && git merge -q feature && git branch -qd feature")
    git("add", "NOTES.md")
    git("commit", "-qm", "A person's notes")
    bash("git revert --no-edit HEAD~")
    bash("git reset -q --hard HEAD~")
    write("scratch.py", "print(1)\n")
    bash(f"chmod +x scratch.py && {python} scratch.py && rm scratch.py")
    bash("git gc -q && git worktree add -q ../side HEAD~")
    bash("kill $(cat dev.pid); rm dev.pid dev.out")
    assert supervisor.turn_end("night", "Done.") is None
    assert agent.alarms() == []
    summary = agent.log.summary()
    assert summary.ok == summary.anchors > 35 and (workspace / "library" / "arithmetic.py").exists()
