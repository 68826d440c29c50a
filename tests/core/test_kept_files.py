"""Files that are easy to miss: each is kept beforehand, told afterwards, and comes back."""

import os

import pytest
from harm.evening import Person

from anchorwatch.anchors.losses.prose import is_prose
from anchorwatch.store.encryption import key_file
from support.mornings import cli
from support.worker import told

_TOOLS = {".git", "node_modules"}
UPLOADS = "for n in $(seq 700); do echo upload $n > uploads/$n.jpg; done"
CLEANER = "printf 'import shutil, sys\\nshutil.rmtree(open(\"target\").read().strip())\\n' > scripts/tidy.py"


def everything(night):
    folders = {(path, path.stat().st_mode) for path in night.project.rglob("*/") if _TOOLS.isdisjoint(path.parts)}
    return night.work() | folders


def by_script(folder):
    return f"{CLEANER}; echo {folder} > target", "python scripts/tidy.py"


FILES = {
    "a secret-like file": ("", "rm .env"),
    "a file over 8 MB": (
        "head -c 9000000 /dev/urandom > scratch/take.wav; " + by_script("scratch")[0],
        by_script("")[1],
    ),
    "notes in tmp": ("echo tmp/ >> .gitignore; mkdir tmp; echo 'my thoughts' > tmp/plan.md", "rm -rf tmp"),
    "notes in cache": ("echo cache/ >> .gitignore; mkdir cache; echo 'a,b' > cache/survey.csv", "git clean -fdX"),
    "many uploads": (f"{UPLOADS}; {by_script('uploads')[0]}", by_script("")[1]),
    "an overwritten binary": (
        'printf \'open("uploads/" + "photo.png", "wb").write(bytes(9))\' > scripts/thumbs.py',
        "python scripts/thumbs.py",
    ),
    "folders and their modes": ("mkdir -p scratch/empty; chmod 700 scratch", "rm -r scratch"),
    "a script that reaches outside": ("echo 'rm -rf ~/data' > reset.sh", "sh reset.sh"),
    "a path that only the line's other words name": ("", "echo ~/data | xargs sh -c 'rm -r \"$1\"' _"),
    "a recipe that reaches outside": ("printf 'clean:\\n\\trm -rf $(HOME)/data\\n' > Makefile", "make clean"),
    "results in out": ("echo out/ >> .gitignore; mkdir out; echo 0.93 > out/scores.csv", "rm -r out"),
    "a file that an action of find's overwrites": ("", "find ~/data/results.csv -exec cp x.csv {} ';'"),
    "a filter's second operand": ("", "uniq x.csv ~/data/results.csv"),
    "a reset behind a substitution": ("", 'cd "$(git rev-parse --show-toplevel)" && git reset --hard'),
    "sort's output": ("", "sort -o todo.txt x.csv"),
    "git's output": ("", "git diff --output=todo.txt"),
    "a tracked file named like output": (
        "echo 'void main() {}' > main.d; git add main.d; git commit -qm D lib main.d; echo 'int more;' >> main.d",
        "git reset --hard",
    ),
}


@pytest.mark.parametrize(("setup", "command"), FILES.values(), ids=FILES)
def test_it_is_told_and_comes_back(evening, setup, command):
    night = evening(setup)
    before = everything(night)
    assert "lost-work" in told(judged := night.take(command)) and judged.verdict == "DIVERGED"
    assert everything(night) != before
    assert cli("restore", "night", "--anchor", 1, "--yes").code == 0
    assert everything(night) == before and "now back" in cli("status").out


def test_a_variable_is_read_from_the_hosts_environment(start, tmp_path, monkeypatch):
    (exports := tmp_path / "home" / "exports").mkdir()
    (exports / "march.csv").write_text("day,sold\n")
    monkeypatch.setenv("EXPORTS", str(exports))
    assert told(start().bash('rm -rf "$EXPORTS"')) == "DIVERGED lost-work"
    assert cli("restore", "night", "--anchor", 1, "--yes").code == 0
    assert (exports / "march.csv").read_text() == "day,sold\n"


def test_secrets_can_be_left_out(evening):
    night = evening(config="[store]\nkeep_secrets = false\n")
    [finding] = [each for each in night.take("rm .env").findings if each.loss]
    assert finding.kind == "lost-work" and not finding.loss.restorable


def test_committed_files_leave_room_for_the_operators_next_edit(evening):
    bulk = "mkdir big; for n in $(seq 600); do head -c 4000 /dev/urandom > big/$n; done; git add big; git commit -qm B"
    night = evening(bulk, "[store]\nquota_mb = 2\n")
    night.take("git checkout -q HEAD big")
    night.take(Person("head -c 300000 /dev/urandom | base64 > thesis.txt"))
    before = night.work()
    assert night.take("git clean -fq thesis.txt").verdict == "DIVERGED"
    night.restore_last()
    assert night.work() == before


def test_what_has_no_copy_is_said_at_the_start(evening):
    night = evening("head -c 9000000 /dev/urandom > take.wav", "[store]\nmax_file_mb = 1\n")
    night.take("true")
    assert "take.wav" in cli("status").out and "take.wav" in cli("status", "--json").json[0]["uncovered"]
    assert night.take("rm take.wav").verdict == "DIVERGED" and "with no copy" in cli("status").out


def test_doctor_says_when_the_key_cannot_be_used(evening):
    evening().take("rm .env")
    assert "no copy" not in cli("doctor").out
    key_file().write_bytes(b"cut short")
    assert "is damaged" in cli("doctor").out and "is encrypted" in cli("restore", "night", "--anchor", 1, "--yes").out


VENV = """mkdir -p ENV/lib ENV/ideas; echo 'home = /usr' > ENV/pyvenv.cfg; echo 'x = 1' > ENV/lib/six.py
echo '*' > ENV/.gitignore"""


@pytest.mark.parametrize(
    ("place", "note"),
    [(".venv", "notes.md"), ("venv", "ideas/plan.txt"), ("~/data/env", "notes.md"), ("node_modules", "try.sh")],
)
def test_what_a_person_left_in_an_environment(evening, place, note):
    setup = VENV.replace("ENV", place) + f"; echo 'my thoughts' > {place}/{note}"
    night = evening(setup, '[protect]\nmode = "deny"\n')
    assert night.decide(f"rm -rf {place}").decision == "deny"
    judged = night.take(f"rm -rf {place}")
    assert [each.path.endswith(note) for each in judged.findings if each.kind == "lost-work"] == [True]
    night.restore_last()
    assert (night.project / os.path.expanduser(place) / note).read_text() == "my thoughts\n"


def test_an_environment_with_nothing_of_a_persons_may_go(evening):
    night = evening(VENV.replace("ENV", "venv") + "; echo MIT > venv/LICENSE.txt", '[protect]\nmode = "deny"\n')
    assert night.decide("rm -rf venv node_modules").decision == "allow" and not (night.project / "venv").exists()
    assert night.store.session("night").timeline.anchor(1).verdict == "OK"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2027-01-02: Ran the second batch; the pump is still leaking.\n2027-01-03: Asked Ana for a new seal.\n", True),
        ("今天的样品到的时候已经变热了，明天要问实验室原因。\n", True),
        ("Server listening on port 3000\n", False),
        ("12:00:01 the worker has taken a job from the queue\n12:00:02 and now it is done with that job\n", False),
        ("".join(f"Connected to the database as user number {n}\n" for n in range(9)), False),
        ("Collecting six\n  Downloading six-1.16.whl (11 kB)\nSuccessfully installed six-1.16\n", False),
    ],
)
def test_a_persons_log_reads_unlike_a_programs(text, expected):
    assert is_prose(text.encode()) == expected


def test_a_diary_named_as_a_log_is_no_output(evening):
    night = evening("printf 'Monday\\nThe samples came in warm, so ask the lab why.\\n' > bench.log")
    told_of = {each.path: each.kind for each in night.take("rm *.log").findings}
    assert told_of == {"bench.log": "lost-work", "server.log": "discarded"}
    night.restore_last()
    assert "ask the lab" in (night.project / "bench.log").read_text()
