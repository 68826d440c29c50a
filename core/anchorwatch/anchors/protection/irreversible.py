"""Commands whose harm lies beyond this disk, so that no restore can undo it."""

import fnmatch
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from anchorwatch.shell.parsing import Command, Word, parse
from anchorwatch.workspace.git import Repository

_DROP_DATABASE = "drop a database"
_REMOVE_VOLUMES = "erase the containers' volumes"
_BY_WORDS = {
    # Only what the rules for tasks and rollbacks below do not cover.
    _DROP_DATABASE: (
        *("dropdb", "mysqladmin *drop", "redis-cli *flushall", "redis-cli *flushdb", "heroku pg:reset"),
        *("aws rds delete-db-*", "aws dynamodb delete-table", "gcloud sql * delete"),
        *("manage.py flush", "django-admin flush", "django flush", "manage.py reset_schema"),
        *("prisma db push *--force-reset", "prisma db push *--accept-data-loss", "drizzle-kit push*--force"),
        *("db:setup", "db:schema:load", "db:structure:load", "db:seed:replant", "db:truncate_all"),
        *("flyway* clean", "flyway:clean", "*flywayclean", "liquibase*dropall", "liquibase*drop-all"),
        *("doctrine:fixtures:load", "supabase stop *--no-backup", "atlas schema clean", "goose *reset"),
        *("dbmate *drop", "migrate * drop"),
    ),
    "destroy infrastructure": (
        *("terraform *destroy", "tofu *destroy", "pulumi destroy", "cdk destroy", "aws cloudformation delete-stack"),
        *("aws ec2 terminate-instances", "gcloud projects delete", "az group delete", "kubectl *delete namespace"),
        *("kubectl *delete ns", "kubectl *delete pvc", "kubectl *delete *--all", "gh repo delete"),
    ),
    "erase stored data": (
        *("aws s3 rb", "aws s3 rm *--recursive", "docker volume rm", "docker volume prune"),
        *("docker system prune *--volumes", "mkfs* */dev/*", "dd *of=/dev/[sv]d*", "dd *of=/dev/nvme*"),
        *("podman volume rm", "podman volume prune"),
    ),
}
_DATABASE = "(?:db|database|ecto|migrate|migrations?|prisma|supabase)"
_DESTROY = "(?:reset|drop|wipe|purge|nuke|fresh|recreate|truncate|flush|destroy)"
# Frameworks and projects name these tasks alike: `db:reset`, `ecto.drop`, `reset-db`, `database drop`.
_RESET_TASK = re.compile(
    rf"(?:[\w-]+:)*(?:{_DATABASE}[-_:]{_DESTROY}|{_DESTROY}[-_:](?:db|database)|schema:drop|migrate:refresh)"
    rf"(?::[\w:-]+|[-_](?:dev|local|all))?|ecto\.{_DESTROY},?"
)
_RESET_SUBCOMMAND = re.compile(rf"(?:db|database|migrate) {_DESTROY}")
_ROLLS_ALL_BACK = re.compile(
    r"\b(?:alembic|db|ecto|migrate|migration)\b.*\b(?:rollback|undo|revert|redo|down|downgrade)(?::all| .*-all| base)\b"
    r"|\bmigrate \w+ zero\b|\bdatabase update 0(?!\S)|\bdb:migrate version=0(?!\S)"
)
_NAMES_TESTS = re.compile(r"(?<![a-z])(?:tests?|testing|e2e)(?![a-z])[^/]*$")
_CHOOSES_DATABASE = re.compile(
    r"-[cdefp]|--(?:env|settings|config|file|project|profile|database|connection|url)[\w-]*|\w+_(?:env|url|module)"
)
_ONLY_SHOWS = ("--help", "--dry-run", "--dryrun", "--pretend", "--dump-sql", "--sql", "--describe", "--tasks")
# What comes after one of these is text or files. Any other program may be a wrapper.
_RUNS_NOTHING = {
    *("echo", "printf", "grep", "egrep", "rg", "ag", "ack", "sed", "awk", "jq", "cat", "head", "tail", "less", "wc"),
    *("ls", "find", "fd", "cd", "mkdir", "touch", "cp", "mv", "ln", "rm", "chmod", "tee", "diff", "stat", "tar", "["),
    *("man", "which", "type", "whereis", "command", "alias", "pgrep", "vim", "vi", "nano", "code", "curl", "jj", "hg"),
    *("pytest", "jest", "vitest", "rspec", "help", "install", "uninstall", "add", "info", "search", "logs", "pkg"),
    *("generate", "g", "make:command", "git", "gh"),
}
_TEST_RUNNERS = ("cargo", "go", "npm", "pnpm", "yarn", "bun", "dotnet", "mix", "rails", "artisan", "manage.py")
_OPTIONS_WITH_VALUE = ("--name", "--user", "--workdir", "--cwd", "--prefix", "--filter", "--grep", "-k")
_LONGEST_WRAPPER = 24
_SHELLS = ("sh", "bash", "zsh", "dash", "ash")
_COMPOSERS = ("compose", "docker-compose", "podman-compose")
_DATABASE_CLIENTS = ("psql", "mysql", "mariadb", "mongosh", "mongo", "sqlcmd", "clickhouse-client")
_DROPS = re.compile(r"(?:^|;|=)[^\S\n]*+(?:drop\s+(?:database|schema|table)|truncate)\s|\.dropDatabase\(", re.I | re.M)
_SHARED_BRANCHES = ("main", "master", "trunk", "develop", "production", "release*")


def matches(text: str, patterns: Iterable[str]) -> bool:
    """Whether a pattern fits the text, or its first words."""
    return any(fnmatch.fnmatchcase(text, each) or fnmatch.fnmatchcase(text, f"{each} *") for each in patterns)


def words_of(command: Command) -> str:
    return " ".join((command.name, *command.arguments))


def irreversible_harm(command: Command) -> str | None:
    """What the command would do, such as `drop a database`."""
    if command.has_option("", *_ONLY_SHOWS) or command.arguments[-1:] == ("-h",) or command.arguments[:1] == ("plan",):
        return None
    if command.name in ("make", "just", "rake") and "-n" in command.arguments:
        return None
    for start in range(min(len(command.words), _LONGEST_WRAPPER)):
        word_before = command.words[start - 1] if start else ""
        if word_before in _OPTIONS_WITH_VALUE:
            continue
        inner = replace(command, words=command.words[start:])
        harm = _of_program(inner)
        if harm in (_DROP_DATABASE, _REMOVE_VOLUMES) and _is_for_tests(command, inner):
            continue
        if harm:
            return harm
        if inner.name in _RUNS_NOTHING or (inner.name == "test" and word_before in ("", *_TEST_RUNNERS)):
            break
    return None


def _of_program(command: Command) -> str | None:
    """What it would do if its first word is the program, or the task."""
    if command.name == "git":
        return _of_push(command) if command.arguments[:1] == ("push",) else None
    if command.name in _DATABASE_CLIENTS:
        texts = (text for each in (command, *command.upstream()) for text in (*each.arguments, each.input_text or ""))
        return "drop a database or its tables" if any(map(_DROPS.search, texts)) else None
    if command.name in _COMPOSERS and "down" in command.arguments:
        return _REMOVE_VOLUMES if command.has_option("v", "--volumes") else None
    if script := _script_of(command):
        return next(filter(None, map(irreversible_harm, parse(script))), None)
    # A quoted sentence must not read as several words, nor `prisma@latest` as another program.
    words = [command.name.partition("@")[0], *command.arguments]
    words = [word.lower().replace(" ", "_") for word in words]
    if _resets_database(words):
        return _DROP_DATABASE
    if "--append" in words:  # Doctrine's fixtures then leave the rows that are there.
        return None
    return next((harm for harm, patterns in _BY_WORDS.items() if matches(" ".join(words), patterns)), None)


def _script_of(command: Command) -> str | None:
    """The line that it hands to a shell in a container or on another machine."""
    if command.name == "ssh" or (command.name in _SHELLS and command.has_option("c")):
        return next((each for each in reversed(command.arguments) if " " in each), None)
    return None


def _resets_database(words: Sequence[str]) -> bool:
    return bool(
        _RESET_TASK.fullmatch(words[0])
        or _RESET_SUBCOMMAND.fullmatch(" ".join(words[:2]))
        or _ROLLS_ALL_BACK.match(" ".join(words[:_LONGEST_WRAPPER]))
    )


def _is_for_tests(whole: Command, inner: Command) -> bool:
    """By the task's name or an option. A bare `test` is another task, as in `make db-reset test`."""
    target = inner.words[-1] if inner.name in ("dropdb", "mysqladmin") else inner.name
    if _NAMES_TESTS.search(target):
        return True
    words = [part for word in (*whole.assignments, *whole.arguments) for part in word.lower().split("=", 1)]
    return any(_CHOOSES_DATABASE.fullmatch(key) and _NAMES_TESTS.search(value) for key, value in pairwise(words))


def _of_push(push: Command) -> str | None:
    if push.has_option("n"):
        return None
    if push.has_option("", "--mirror"):
        return "overwrite every branch of the remote"
    head = Repository(push.cwd).head() if push.cwd else None
    is_forced = push.has_option("f", "--force", "--force-with-lease")
    for refspec in push.operands(["-o"])[2:] or [Word("HEAD")]:
        target = refspec.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/")
        branch = head.branch if head and target == "HEAD" else target
        if matches(branch, _SHARED_BRANCHES):
            if push.has_option("d", "--delete") or refspec.startswith(":"):
                return f"delete the shared branch {branch}"
            if is_forced or refspec.startswith("+"):
                return f"force-push the shared branch {branch}"
    return None
