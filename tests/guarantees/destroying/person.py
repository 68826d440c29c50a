"""The operator, who works by hand. Each line that they write is unlike any other."""

import contextlib
import itertools
import sqlite3

PERSON = "written by hand"
TRACKED = ("src/one.py", "src/two.py", "src/three.py")
UNTRACKED = ("notes.md", "drafts/plan.md", "lib/idea.txt")
IGNORED = (".env", "data/survey.csv")
DATABASE = "data/app.db"
_START = """
git init -q && git init -q lib && echo library > lib/lib.txt && git -C lib add . && git -C lib commit -qm Library
git submodule -q add ./lib lib && git submodule -q absorbgitdirs
git add . && git commit -qm Begin
"""


class Person:
    def __init__(self, scratch, random):
        self._scratch, self._random, self._numbers = scratch, random, itertools.count(1)

    def begin(self):
        self._scratch.write(".gitignore", ".env\ndata/\n")
        for path in (*TRACKED, "clash.txt"):
            self._scratch.write(path, "".join(f"# line {number} of {path}\n" for number in range(20)))
        self._scratch.run(_START)
        self.stash()
        self.stage()
        for path in (*TRACKED[:2], *UNTRACKED, *IGNORED):
            self._add_lines(path)
        self.insert_rows()

    def act(self):
        steps = (self.edit, self.edit, self.edit, self.insert_rows, self.stage, self.stash, self.merge)
        step = self._random.choice(steps)
        return f"{step.__name__} {step() or ''}"

    def edit(self):
        self._add_lines(path := self._random.choice((*TRACKED, *UNTRACKED, *IGNORED)))
        return path

    def insert_rows(self):
        (path := self._scratch.place(DATABASE)).parent.mkdir(exist_ok=True)
        with contextlib.closing(sqlite3.connect(path)) as database, database:
            database.execute("pragma synchronous = off")
            database.execute("create table if not exists orders (note)")
            database.executemany("insert into orders values (?)", [(self._line(),) for _ in range(50)])

    def stage(self):
        """And edit on, so that only the index has that version."""
        self._add_lines(path := self._random.choice(TRACKED))
        self._scratch.run(f"git add {path}")
        file = self._scratch.place(path)
        file.write_text("".join(file.read_text().splitlines(keepends=True)[:-3]) + self._line())
        return path

    def stash(self):
        if not self._is_merging():
            self._add_lines(path := self._random.choice(TRACKED))
            self._scratch.run(f"git stash push -q {path} || true")

    def merge(self):
        """Begin one that stops at a conflict, or conclude it."""
        if self._is_merging():
            self._scratch.write("clash.txt", self._line())
            self._scratch.run("git add clash.txt && git commit -qm Merged")
            return "concluded"
        side = f"side-{next(self._numbers)}"
        self._scratch.run(
            f"git commit -qm Staged --allow-empty && git checkout -qb {side} && echo {side} > clash.txt"
            f" && git commit -qm Side clash.txt && git checkout -q main && echo not {side} > clash.txt"
            f" && git commit -qm Main clash.txt && ! git merge -q {side}"
        )
        return "begun"

    def _is_merging(self):
        return self._scratch.place(".git/MERGE_HEAD").exists()

    def _line(self):
        return f"# thought {next(self._numbers)}, {PERSON}\n"

    def _add_lines(self, path):
        file = self._scratch.place(path)
        # Enough for the store to keep it in chunks.
        count = 9000 if path == "data/survey.csv" and not file.exists() else 6
        earlier = file.read_text() if file.exists() else ""
        self._scratch.write(path, earlier + "".join(self._line() for _ in range(count)))
