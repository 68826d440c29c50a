"""Freeze a store that holds every kind of record: `python tests/released/freeze.py NAME`.

Do this once for each release that stores something new. An archive that was released is never made again.
"""

import json
import os
import shutil
import sys
import tarfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from anchorwatch import Action, Store, Supervisor  # noqa: E402
from anchorwatch.history.review.notes import Comment, put_comment  # noqa: E402
from anchorwatch.ledger import Plan  # noqa: E402
from anchorwatch.model.usage import Usage  # noqa: E402
from anchorwatch.session.events import Used  # noqa: E402
from anchorwatch.session.run.nights import Attempts, Night, save_night  # noqa: E402
from anchorwatch.store.contents import content_hash  # noqa: E402
from support.acting import Agent, report  # noqa: E402
from support.released import LARGE, anchorwatch, answers  # noqa: E402
from support.transcripts import FAILED, Transcript  # noqa: E402

ROOT = Path("/tmp/anchorwatch-release")  # It is written into the records, so it says nothing of anyone's machine.
HOME = ROOT / "store"


def finished(supervisor):
    agent = Agent(supervisor, ROOT / "finished", "finished")
    Plan(supervisor.store, str(agent.workspace)).extend(["Parse dates", "Parse times"])
    agent.prompt("Parse dates and times. 日付も。")
    agent.write("dates.py", "DAYS = 31\r\n").write("日付.txt", "一\n").write(".env", "KEY=1\n")
    agent.claim("Dates parse.", report("incomplete", missing="Leap years"), item="1")
    agent.edit("dates.py", "31", "[31, 29]")
    agent.claim("Dates parse.", report(evidence="dates.py has leap years", state="Times are next."), item="1")
    supervisor.pipeline.handle(Used(session="finished", answers=[Usage(model="scripted", input=900, cost=0.25)]))
    anchorwatch(HOME, "say", "finished", "Use tabs.")
    agent.compact("Dates are done.", tokens_before=100_000)
    agent.write("times.py", "HOURS = 24\n").run("find . -newer dates.py -type f -delete")
    anchorwatch(HOME, "restore", "finished", "--anchor", "6", "--yes")
    anchorwatch(HOME, "ack", "finished")
    agent.read("times.py").claim("Times parse.", first="open('times.py', 'a').write('#')", item="2")
    return agent.turn_end("All done.").end()


def killed(supervisor, name):
    agent = Agent(supervisor, ROOT / name, name).prompt("Count to three.")
    agent.write("count.txt", "1\n").claim("It counts to one.").write("count.txt", "1\n2\n")
    agent.begin(Action.write("count.txt", b"1\n2\n3\n"))
    agent.put("count.txt", "1\n2\n3\n")
    shutil.copy(HOME / "sessions" / name / "journal.jsonl", ROOT / f"{name}.journal")
    return agent.crash()


def talked(supervisor):
    agent = Agent(supervisor, ROOT / "talked", "talked").prompt("Add a cart.")
    agent.run("git init -q -b main --template=").say("I will **look** first.").plan(("Add it", "in_progress"))
    with agent.delegating("Find the prices.", "finder"):
        agent.read("prices.csv")
    agent.write("cart.py", "TOTAL = 0\n")
    agent.run("git add . && git -c user.name=a -c user.email=a@example.invalid commit -qm 'Add a cart'")
    put_comment(agent.log, Comment("cart.py", 1, "TOTAL = 0", "Use cents."))
    return agent.turn_end("Should it round up?").end()


def import_one():
    past = Transcript(ROOT / "talked")
    past.id, past.path = "imported", past.path.with_name("imported.jsonl")
    past.prompt().bash("pytest -q", FAILED, code=1).say("All tests pass.")
    anchorwatch(HOME, "import", "--yes")
    shutil.rmtree(Path.home())


def cut_the_power(name):
    """Its verdicts are then only in its journal."""
    session = HOME / "sessions" / name
    shutil.copy(ROOT / f"{name}.journal", session / "journal.jsonl")
    for verdict in session.glob("anchors/*/verdict"):
        verdict.write_bytes(b"")


def without_caches(entry):
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return None if entry.name.endswith(("/cache", "/fingerprints", ".journal")) else entry


def main(name):
    os.environ["ANCHORWATCH_MONITOR"] = "0"
    os.environ["XDG_CONFIG_HOME"] = str(ROOT / "config")  # For the key to its encrypted contents.
    os.environ["HOME"] = str(ROOT / "home")
    HOME.mkdir(parents=True)
    (HOME / "config.toml").write_text('min_gap = 5\n\n[verifier]\nchecks = ["true"]\n')
    with Supervisor(Store(HOME)) as supervisor:
        agents = [
            finished(supervisor),
            killed(supervisor, "adopted"),
            killed(supervisor, "crashed"),
            talked(supervisor),
        ]
        anchorwatch(HOME, "adopt", "adopted", "--yes")
        agents.append(Agent(supervisor, ROOT / "adopted", "successor").prompt("Go on.").run("true").end())
    for agent in agents:
        agent.dispose()
    save_night(Store(HOME), Night(id="night", host="codex", workspace=str(ROOT), items={"1": Attempts()}, turns=3))
    Store(HOME).contents(str(ROOT)).put(LARGE, content_hash(LARGE), in_chunks=True)
    import_one()
    anchorwatch(HOME, "gc")
    cut_the_power("crashed")
    with tarfile.open(HERE / f"{name}.tar.gz", "x:gz") as archive:
        archive.add(ROOT, ".", filter=without_caches)
        for workspace in ("finished", "adopted", "crashed", "talked"):
            shutil.rmtree(ROOT / workspace)
    (HERE / f"{name}.json").write_text(json.dumps(answers(HOME), separators=(",", ":")) + "\n")
    shutil.rmtree(ROOT)


if __name__ == "__main__":
    main(*sys.argv[1:])
