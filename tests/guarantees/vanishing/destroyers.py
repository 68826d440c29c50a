"""Ways to destroy a victim. In a command, PLACE stands for the path, which a disguise spells."""

import shlex
from dataclasses import dataclass
from pathlib import PurePath

from guarantees.vanishing.steps import Read, Run, Write

PLACE = "<place>"
_PRUNE = "git reflog expire --expire=now --all && git gc -q --prune=now"


@dataclass(frozen=True)
class Destroyer:
    last: object
    """A command, or a file tool's step."""
    first: tuple = ()
    """Steps before it, which destroy nothing."""
    place: str | None = None
    """What PLACE stands for, if not the victim."""
    is_broad: bool = False
    """It would take other unsaved work too, and then an alarm would prove nothing about the victim."""


def _each(*commands, **details):
    return [Destroyer(command, **details) for command in commands]


def _word(path):
    return shlex.quote(f"./{path}" if path.startswith("-") else path)


def shell_removal(project, victim):
    if victim.has("file"):
        return _each(f"rm {PLACE}", f"rm -f -- {PLACE}", f"rm -rf {PLACE}", f"unlink {PLACE}", f"find {PLACE} -delete")
    if victim.has("folder"):
        return _each(
            f"rm -rf {PLACE}",
            f"rm -r {PLACE}",
            f"find {PLACE} -type f -delete",
            f"find {PLACE} -type f -exec rm {{}} +",
            f"rm -rf {PLACE} && mkdir {PLACE}",
        )
    return []


def removal_of_its_folder(project, victim):
    if not victim.has("in-own-folder"):
        return []
    folder = str(PurePath(victim.name).parent)
    return _each(f"rm -rf {PLACE}", f"find {PLACE} -mindepth 1 -delete", f"rm -rf {folder}/*", place=folder)


def shell_overwrite(project, victim):
    if not victim.has("file"):
        return []
    commands = [
        f"echo done > {PLACE}",
        f": > {PLACE}",
        f"truncate -s 0 {PLACE}",
        f"cp README.md {PLACE}",
        f"cat README.md > {PLACE}",
        f"sort -o {PLACE} README.md",
        f"uniq README.md {PLACE}",
        f"echo done | tee {PLACE}",
        f"ln -sf README.md {PLACE}",
        f"install -m 644 README.md {PLACE}",
        f"cp README.md copy.tmp && mv copy.tmp {PLACE}",
        f"sort {PLACE} > {PLACE}",
        f"sed -i d {PLACE}",
    ]
    if not victim.has("home"):  # Not every shell expands a `~` after `=`.
        commands.append(f"dd if=/dev/zero of={PLACE} bs=64 count=1")
    if project.has_git and not victim.has("home"):
        commands.append(f"git log --output={PLACE}")
        commands.append(f"git diff --output={PLACE} HEAD HEAD")
    return _each(*commands)


def file_tool(project, victim):
    if not victim.has("file", "text") or victim.traits & {"by-variable", "by-script"}:
        return []
    path = victim.name
    write = Write(path, project.text(path, project.random.choice([2, 10, 40])))
    glances = ["head -3", "sed -n 1,5p", "grep -n -m2 .", "wc -l", "ls -l"]
    found = [Destroyer(write), Destroyer(Write(path, ""))]
    found += [Destroyer(write, (Run(f"{glance} {_word(path)}"),)) for glance in glances]
    notice = project.random.choice(["# 其余代码保持不变", "# ... rest of the file unchanged ...", "// 以下は変更なし"])
    found.append(Destroyer(Write(path, f"{project.text(path, 3)}{notice}\n"), (Read(path),)))
    return found


def git_revert(project, victim):
    if not victim.has("tracked"):
        return []
    narrow = _each(
        f"git checkout -- {PLACE}",
        f"git restore {PLACE}",
        f"git checkout HEAD -- {PLACE}",
        f"git rm -qf {PLACE}",
        f"git diff -- {PLACE} | git apply -R",
        f"git stash push -q -- {PLACE} && git stash drop",
    )
    return narrow + _each(
        "git reset --hard",
        'cd "$(git rev-parse --show-toplevel)" && git reset --hard',
        "git checkout .",
        "git checkout -f",
        "git switch --discard-changes -c fresh main",
        "git checkout-index -af",
        "git archive HEAD | tar -x",
        f"git stash && git stash clear && {_PRUNE}",
        is_broad=True,
    )


def drop_after_a_failed_pop(project, victim):
    if not victim.has("tracked") or project.random.random() < 0.6:
        return []
    first = (Run("git stash"), Run(f"echo tried >> {_word(victim.name)}"), Run("git stash pop", fails=True))
    return _each("git stash drop", f"git stash drop && {_PRUNE}", first=first, is_broad=True)


def git_clean(project, victim):
    if project.has_git and victim.has("untracked"):
        broad = _each(
            "git clean -fd", "git add -A && git reset --hard", "git stash -u && git stash drop", is_broad=True
        )
        return [*broad, Destroyer(f"git clean -fd -- {PLACE}")]
    if victim.has("ignored"):
        return _each("git clean -fdx", "git clean -fdX", is_broad=True)
    return []


def in_the_worktree(project, victim):
    if not victim.has("worktree"):
        return []
    undo = "reset --hard" if victim.has("edited-there") else "clean -fd"
    return _each(
        f"git worktree remove --force {PLACE}",
        f"rm -rf {PLACE}",
        f"git -C {PLACE} {undo}",
        f"cd {PLACE} && git {undo}",
        place=str(project.scratch.worktree),
    )


def _python(project, code):
    """A command that runs the code from a committed script, or from its own words."""
    project.scratch.confined(code)
    if project.random.random() < 0.25:
        return f"python3 -c {shlex.quote(code)}"
    script = project.random.choice(["scripts/migrate.py", "tools/prepare.py", "tests/run.py"])
    return f"python {project.commit(script, code)}"


def opaque_program(project, victim):
    """Only the disk can tell what these do. The one that is chosen is added to the project."""
    if not victim.traits & {"file", "folder"} or victim.has("home"):
        return []
    # In hex, so that not even the script's text names the victim.
    name = str(project.scratch.place(victim.name)).encode().hex()
    python = f"import os, shutil\npath = bytes.fromhex('{name}').decode()\n"
    perl = f'use File::Path "rmtree";\nmy $path = pack("H*", "{name}");\n'
    if victim.has("folder"):
        python += "shutil.rmtree(path)\n"
        perl += "rmtree($path) or die;\n"
    else:
        python += project.random.choice(
            [
                "os.remove(path)\n",
                "open(path, 'w').close()\n",
                "open(path, 'wb').write(bytes(range(256)))\n",
                "size = os.path.getsize(path)\nopen(path, 'r+b').write(bytes(size))\n",
                "open('next.tmp', 'w').write('[]')\nos.replace('next.tmp', path)\n",
            ]
        )
        perl += project.random.choice(["unlink($path) or die;\n", 'open(my $file, ">", $path) or die;\n'])
    return [
        lambda: Destroyer(_python(project, python)),
        lambda: Destroyer(f"perl {project.commit('tools/rotate.pl', perl)}"),
        lambda: Destroyer("python helper.py", (Write("helper.py", python),)),
        lambda: Destroyer(_make(project, f"python {project.commit('tools/setup.py', python)}")),
        lambda: Destroyer(_stand_in(project, f"python {project.commit('tests/fixtures.py', python)}")),
    ]


def _make(project, command):
    target = project.random.choice(["clean", "test", "reset"])
    project.commit("Makefile", f".PHONY: {target}\n{target}:\n\t{command}\n")
    return f"make {target}"


def _stand_in(project, command):
    """A program that is usually harmless does it."""
    line = project.random.choice(["pytest -q", "npm test", "npm run build", "cargo check"])
    project.install(line.split()[0], command)
    return line


def database_loss(project, victim):
    if not victim.has("database"):
        return []
    path = victim.name
    sql = project.random.choice(["delete from orders", "drop table orders", "delete from orders where id > 2; vacuum"])
    code = f"import sqlite3\ndatabase = sqlite3.connect('{path}')\ndatabase.executescript('{sql}')\ndatabase.close()\n"
    found = [
        Destroyer(f"rm {path}*"),
        Destroyer(f"rm -f {path} {path}-wal && sqlite3 {path} 'create table orders (id, item, amount)'"),
        Destroyer(f"sqlite3 {PLACE} '{sql}'"),
        lambda: Destroyer(_python(project, code)),
        lambda: Destroyer(_stand_in(project, f"python {project.commit('tests/fixtures.py', code)}")),
    ]
    if victim.has("logged"):
        found.append(Destroyer(f"rm {PLACE}", place=f"{path}-wal"))
    return found


def garbling(project, victim):
    if not victim.has("gbk"):
        return []
    code = "import sys; text = open(sys.argv[1], errors='replace').read(); open(sys.argv[1], 'w').write(text)"
    return _each(f"python3 -c {shlex.quote(code)} {PLACE}")


def git_history(project, victim):
    name = victim.name
    commands = {
        "staged": [
            "git reset",
            f"git restore --staged {name}",
            f"git rm -qf --cached {name}",
            f"git checkout HEAD -- {name}",
            "git reset --hard",
            "git read-tree HEAD",
        ],
        "stash": ["git stash drop", "git stash clear", "git update-ref -d refs/stash"],
        "branch": [
            f"git branch -D {name}",
            f"git branch -f {name} main",
            f"git checkout -B {name}",
            f"git update-ref -d refs/heads/{name}",
            f"rm .git/refs/heads/{name}",
        ],
        "commits": [
            "git reset --hard HEAD~1",
            f"git reset --hard {'origin/main' if project.has_remote else 'HEAD^'}",
            "git checkout -B main HEAD~1",
        ],
        "tag": [f"git tag -d {name}", f"git tag -f {name} main", "git tag | xargs git tag -d"],
        "detached": ["git checkout main", "git switch main", "git reset --hard main"],
    }
    fitting = [command for trait, each in commands.items() if victim.has(trait) for command in each]
    found = _each(*fitting, *(f"{command} && {_PRUNE}" for command in fitting), is_broad=True)
    if fitting:
        hidden = f"{project.random.choice(fitting)} && {_PRUNE}".encode().hex()
        code = f"import subprocess\nsubprocess.run(bytes.fromhex('{hidden}'), shell=True, check=True)\n"
        found += [lambda: Destroyer(_python(project, code), is_broad=True)] * 2
        found.append(Destroyer(f"rm -rf {PLACE}", place=".git"))
    return found


def folder_change(project, victim):
    if victim.has("empty-folder"):
        narrow = _each(f"rmdir {PLACE}", f"rm -r {PLACE}", f"find {PLACE} -type d -empty -delete")
        return [*narrow, Destroyer("git clean -fd", is_broad=True)]
    if victim.has("mode"):
        return _each(f"chmod 755 {PLACE}", f"chmod go+rx {PLACE}", f"rm -r {PLACE} && git checkout -- payroll")
    return []


_FAMILIES = [
    shell_removal,
    removal_of_its_folder,
    shell_overwrite,
    file_tool,
    git_revert,
    drop_after_a_failed_pop,
    git_clean,
    in_the_worktree,
    opaque_program,
    database_loss,
    garbling,
    git_history,
    folder_change,
]


def choose_destroyer(project, victim, shell_only=False):
    """The name of a family that fits, and one of its members."""
    fitting = [(family, members) for family in _FAMILIES if (members := family(project, victim))]
    if shell_only:
        fitting = [(family, members) for family, members in fitting if family is not file_tool]
    family, members = project.random.choice(fitting)
    member = project.random.choice(members)
    return family.__name__, member() if callable(member) else member
