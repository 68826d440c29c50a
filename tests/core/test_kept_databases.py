"""A SQLite database is kept whole, and its rows are work like any other."""

import sqlite3
from contextlib import closing

import pytest
from harm.evening import Write

from support.mornings import cli
from support.worker import told

WAL = """python -c "
import os, sqlite3
db = sqlite3.connect('live.sqlite')
db.execute('pragma journal_mode=wal')
db.execute('create table guests (name)')
db.executemany('insert into guests values (?)', [(n,) for n in range(50)])
db.commit()
os._exit(0)"
"""


def rows(path, table):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(f"select count(*) from {table}").fetchone()[0]


@pytest.mark.parametrize("command", ["rm live.sqlite*", "rm live.sqlite-wal"])
def test_a_database_comes_back_with_the_rows_in_its_log(evening, command):
    night = evening(f"echo '*.sqlite-*' >> .gitignore; {WAL}")
    assert (night.project / "live.sqlite-wal").stat().st_size
    assert told(night.take(command)) == "DIVERGED lost-work"
    assert cli("restore", "night", "--anchor", 1, "--yes").code == 0
    assert rows(night.project / "live.sqlite", "guests") == 50


def test_a_table_that_a_test_run_empties_comes_back_and_an_insert_is_no_loss(evening):
    run = "import sqlite3, sys; db = sqlite3.connect('live.sqlite'); db.execute(open('q').read()); db.commit()"
    night = evening(f"echo '*.sqlite-*' >> .gitignore; {WAL}\necho \"{run}\" > check.py")
    assert told(night.take("echo 'insert into guests values (1)' > q; python check.py")) == "OK"
    assert told(night.take("echo 'delete from guests' > q; python check.py")) == "DIVERGED lost-work"
    assert cli("restore", "night", "--anchor", 2, "--yes").code == 0
    assert rows(night.project / "live.sqlite", "guests") == 51


GUESTS = """python -c "
import sqlite3
db = sqlite3.connect('guests.db')
db.execute('create table guests (name, seat)')
db.executemany('insert into guests values (?, 0)', [(f'Guest {n}',) for n in range(50)])
db.commit()"
"""


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("update guests set name = null", "DIVERGED"),
        ("update guests set name = rowid || 'fake'", "DIVERGED"),
        ("update guests set seat = 1", "OK"),
        ("update guests set name = upper(name)", "OK"),
        ("alter table guests add column diet default 'any'", "OK"),
    ],
)
def test_rows_that_are_overwritten_in_bulk(evening, sql, expected):
    script = f'import sqlite3; sqlite3.connect("guests.db").executescript("{sql}")'
    assert evening(GUESTS).play([Write("change.py", script), "python change.py"])[-1].verdict == expected


def test_a_database_in_the_stash_is_no_loss(evening):
    assert evening(GUESTS).take("git stash -u").verdict == "OK"
