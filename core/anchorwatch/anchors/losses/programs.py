"""What we know about common programs, from a command's words alone."""

import re

from anchorwatch.analysis.shell import Command


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


SHOW_CONTENT = _names("cat bat head tail less more nl sed awk grep egrep rg jq yq diff sort uniq cut tac envsubst")
ARCHIVERS = {"gzip": ".gz", "bzip2": ".bz2", "xz": ".xz", "zstd": ".zst", "tar": "", "zip": ""}
"""With the suffix that each adds, if it packs files one by one."""

_WRITE_NOTHING = SHOW_CONTENT | _names("""
    : true false cd pushd popd pwd ls tree stat file wc du df echo printf test [ sleep which type command date env
    printenv whoami id uname hostname basename dirname realpath readlink tr seq cmp comm column xxd od md5sum sha1sum
    sha256sum shasum ps pgrep lsof kill pkill wait read set unset exit return fd
""")
_WRITE_WHAT_THEY_NAME = _names("""
    rm unlink shred mv cp install rsync ln tee truncate dd curl mkdir rmdir touch chmod chown
    mktemp gzip bzip2 xz zstd zip
""")
_FORMATTERS = _names("""
    ruff black isort autopep8 autoflake yapf prettier eslint biome dprint gofmt goimports rustfmt clang-format shfmt
    rubocop stylua fmt format pre-commit
""")
_BUILD_TOOLS = _names(
    "make gmake ninja just task npm pnpm yarn bun cargo go mvn gradle gradlew dotnet cmake mix flutter"
)
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl|bun|deno")
_GIT_READERS = _names("status log diff show blame grep rev-parse rev-list ls-files ls-tree cat-file describe shortlog")
_GIT_LISTINGS = {
    ("branch",),
    ("remote",),
    ("tag",),
    ("reflog",),
    ("stash", "list"),
    ("stash", "show"),
    ("worktree", "list"),
}


def is_understood(command: Command) -> bool:
    """Whether every file that it may change is named by its words, or is in a repository that git works on."""
    if command.name == "find":
        return {"-exec", "-execdir", "-delete"}.isdisjoint(command.arguments)
    if command.name in _WRITE_WHAT_THEY_NAME or edits_in_place(command):
        return all(word.known for word in command.arguments) and not command.takes_input_as_arguments
    return command.name in _WRITE_NOTHING or command.name in ("", "git")


def only_reads(git: Command) -> bool:
    operands = tuple(git.operands())
    only_lists = operands[:2] in _GIT_LISTINGS and not git.takes_input_as_arguments
    return not operands or operands[0] in _GIT_READERS or only_lists


def rewrites_history(git: Command) -> bool:
    """Whether it replaces commits with new ones that are meant to hold the same work."""
    return git.arguments[:1] in [("rebase",), ("pull",), ("filter-branch",), ("filter-repo",)] or "--amend" in git.words


def discards_edits(git: Command) -> bool:
    match git.arguments:
        case ["reset", *_]:
            return git.has_option("", "--hard")
        case ["restore", *_]:
            return git.has_option("W", "--worktree") or not git.has_option("S", "--staged")
        case ["switch", *_]:
            return git.has_option("f", "--force", "--discard-changes")
        case ["checkout", *_]:
            return git.has_option("f", "--force") or not git.has_option("bB", "--orphan")
    return False


def edits_in_place(command: Command) -> bool:
    return command.name in ("sed", "perl", "yq") and command.has_option("i", "--in-place")


def packs_with_python(command: Command) -> bool:
    match command.arguments:
        case ["-m", "zipfile" | "tarfile", "-c" | "--create", *_]:
            return command.name.startswith("python")
    return False


def find_deletes(find: Command) -> bool:
    return not {"-delete", "rm", "/bin/rm"}.isdisjoint(find.arguments)


def is_formatter(command: Command) -> bool:
    return command.name in _FORMATTERS or not _FORMATTERS.isdisjoint(command.operands()[:2])


def cleans_build(command: Command) -> bool:
    """Whether it is `make clean` or the like."""
    is_tool = command.name in _BUILD_TOOLS or "setup.py" in command.words
    return is_tool and any("clean" in word for word in command.arguments)


def inline_script(command: Command) -> str | None:
    """The text of `python -c …` or `node <<EOF`."""
    if not _INTERPRETER.fullmatch(command.name):
        return None
    return command.input_text or (" ".join(command.operands()) if command.has_option("ce") else None)
