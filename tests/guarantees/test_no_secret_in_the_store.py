"""Secrets are planted all through a session. The store, read without its key, gives none away."""

import random

import pytest

from anchorwatch import Claim, Supervisor
from anchorwatch.ledger.verifying.verifiers import CommandVerifier
from anchorwatch.store import contents
from anchorwatch.store.journal import Journal
from support.acting import Agent, report, verifier_command
from support.mornings import cli
from support.store_scan import places_of

FILLER = "".join(f"def step_{number}():\n    return {number}\n" for number in range(12_000))
FORMS = ("mysql -p{} shop", "sshpass -p {} ssh db", "redis-cli -a {} ping", "the password is {}")


class Secrets(dict):
    """Each has a word of its own, so that a leak names the way that it took."""

    def word(self, place):
        word = "".join(random.Random(place).choices("abcdefghijklmnopqrstuvwxyz", k=12))
        self[word] = place
        return word

    def key(self, place):
        return f"sk-{self.word(place)}T3BlbkFJ9x2Qw7Lm4Zr8"

    def told(self, place):
        return "; ".join(form.format(self.word(f"{place}: {form}")) for form in FORMS)

    def leaks(self, store):
        return {self[word]: files for word, files in places_of(self, store.home).items()}


@pytest.fixture
def start(store, workspace, configure):
    configure("deadline = 60\n")
    agents = []
    with Supervisor(store) as supervisor:
        yield lambda name="night": agents.append(Agent(supervisor, workspace, name)) or agents[-1]
    for agent in agents:
        agent.dispose()


def plant_in_the_project(workspace, git, secrets):
    (workspace / ".gitignore").write_text(".env\n")
    (workspace / "client.py").write_text(f"client = Client({secrets.key('committed file')!r})\n")
    git("add", "-A")
    git("commit", "-qm", f"Begin; {secrets.told('commit message')}")
    (workspace / "client.py").write_text(f"client = Client({secrets.key('stashed file')!r})\n")
    git("stash", "push", "-qm", secrets.told("stash message"))
    git("switch", "-qc", "side")
    git("commit", "-q", "--allow-empty", "-m", secrets.told("commit on a branch"))
    git("switch", "-q", "main")
    (workspace / "staged.py").write_text(f"KEY = {secrets.key('staged file')!r}\n")
    git("add", "staged.py")
    files = {
        "staged.py": "KEY = None\n",
        ".env": f"DATABASE={secrets.word('.env')}\n",
        "notes.md": "An ordinary note.\n",
        "large.py": f"{FILLER}KEY = {secrets.key('large file')!r}\n{FILLER}",
        **{f"deploy{at}.txt": f"{form.format(secrets.word(f'file: {form}'))}\n" for at, form in enumerate(FORMS)},
    }
    for path, text in files.items():
        (workspace / path).write_text(text)


def work(agent, secrets):
    agent.prompt(f"Port the parser; {secrets.told('prompt')}")
    agent.write("app.py", f"KEY = {secrets.key('written file')!r}\n")
    agent.edit("app.py", secrets.key("written file"), secrets.key("edited file"))
    agent.write("spoilt.py", f"KEY = {secrets.key('meant')!r}\n", lands=f"KEY = {secrets.key('landed')!r}\n")
    agent.run(f"echo Connected; true {secrets.told('command').replace(';', ' || true')}")
    agent.put("output.txt", secrets.told("output"))
    agent.run("cat output.txt client.py; false")
    agent.run(f"git commit -qam '{secrets.told('commit by the agent')}'")
    agent.run("git reset -q --hard HEAD~1; git stash drop -q; git branch -qD side")
    agent.run("rm .env large.py notes.md deploy*.txt")
    verifier = CommandVerifier(verifier_command(report(evidence=secrets.told("verifier"))))
    agent.supervisor.verify(agent.session, Claim(f"It works; {secrets.told('claim')}"), verifier=verifier)
    agent.wait(f"May I run {secrets.told('permission')}")
    agent.compact(f"So far: {secrets.told('summary')}")
    agent.turn_end(f"All tests pass; {secrets.told('closing message')}")


def test_no_planted_secret_can_be_read(start, store, workspace, git, monkeypatch):
    monkeypatch.setattr(Journal, "is_due", False)  # So that it is still there to be searched.
    secrets = Secrets()
    plant_in_the_project(workspace, git, secrets)
    planted = {path: (workspace / path).read_bytes() for path in (".env", "large.py")}
    agent = start()
    work(agent, secrets)
    assert list(agent.log.dir.glob("journal*")) and secrets.leaks(store) == {}

    shown = [agent.handoff, *(cli(command, "night").out for command in ("report", "status", "log"))]
    assert all(shown) and [place for word, place in secrets.items() if word in str(shown)] == []
    assert cli("restore", "night", ".", "--anchor", 1, "--yes", "--force").code == 0
    assert {path: (workspace / path).read_bytes() for path in planted} == planted
    agent.crash()
    start().end()
    assert secrets.leaks(store) == {}

    assert cli("gc", "--json").json["packed"] == 1 and cli("log", "night").code == 0
    assert secrets.leaks(store) == {}
    # The scan does reach into both kinds of pack.
    ordinary = places_of(["An ordinary note.", "Connected"], store.home)
    assert all(any(file.endswith(".pack") for file in ordinary[text]) for text in ("An ordinary note.", "Connected"))


@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize("filler", ["", FILLER], ids=["small", "in chunks"])
def test_gc_encrypts_what_was_stored_in_clear(start, store, workspace, monkeypatch, filler, is_packed):
    secrets = Secrets()
    (workspace / "client.py").write_text(text := f"{filler}KEY = {secrets.key('file')!r}\n")
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(contents, "holds_secret", lambda _: False)
        earlier_release.setattr("anchorwatch.history.upkeep.encrypting.encrypt_secrets", lambda *_: 0)
        start().run("rm client.py").end()
        assert not is_packed or cli("gc", "--json").json["packed"]
    assert "file" in secrets.leaks(store)

    assert "Encrypted " in cli("gc").out and secrets.leaks(store) == {}

    assert "Encrypted " not in cli("gc").out
    assert cli("restore", "night", "--anchor", 1, "--yes").code == 0 and (workspace / "client.py").read_text() == text
