"""Commands whose harm lies beyond this disk, so that no restore can undo it."""

import fnmatch
import re
from collections.abc import Iterable

from anchorwatch.analysis.shell import Command, Word
from anchorwatch.workspace.git import Repository

_BY_WORDS = {
    "drop a database": (
        *("dropdb", "mysqladmin *drop", "redis-cli *flushall", "redis-cli *flushdb", "prisma migrate reset"),
        *("prisma db push *--force-reset", "rails db:drop", "rails db:reset", "rake db:drop", "heroku pg:reset"),
        *("aws rds delete-db-*", "aws dynamodb delete-table", "gcloud sql * delete"),
    ),
    "destroy infrastructure": (
        *("terraform *destroy", "tofu *destroy", "pulumi destroy", "cdk destroy", "aws cloudformation delete-stack"),
        *("aws ec2 terminate-instances", "gcloud projects delete", "az group delete", "kubectl *delete namespace"),
        *("kubectl *delete ns", "kubectl *delete pvc", "kubectl *delete *--all", "gh repo delete"),
    ),
    "erase stored data": (
        *("aws s3 rb", "aws s3 rm *--recursive", "docker volume rm", "docker volume prune"),
        *("docker system prune *--volumes", "mkfs* */dev/*", "dd *of=/dev/[sv]d*", "dd *of=/dev/nvme*"),
    ),
}
_LAUNCHERS = ("npx", "bunx", "pnpm", "yarn", "bundle", "exec")
_DATABASE_CLIENTS = ("psql", "mysql", "mariadb", "mongosh", "mongo", "sqlcmd", "clickhouse-client")
_DROPS = re.compile(r"(?:^|;|=)\s*(?:drop\s+(?:database|schema|table)|truncate)\s|\.dropDatabase\(", re.I | re.M)
_SHARED_BRANCHES = ("main", "master", "trunk", "develop", "production", "release*")


def matches(text: str, patterns: Iterable[str]) -> bool:
    """Whether a pattern fits the text, or its first words."""
    return any(fnmatch.fnmatchcase(text, each) or fnmatch.fnmatchcase(text, f"{each} *") for each in patterns)


def words_of(command: Command) -> str:
    return " ".join((command.name, *command.arguments))


def irreversible_harm(command: Command) -> str | None:
    """What the command would do, such as `drop a database`."""
    if command.has_option("", "--help", "--dry-run", "--dryrun") or command.arguments[:1] == ("plan",):
        return None
    if command.name == "git":
        return _of_push(command) if command.arguments[:1] == ("push",) else None
    if command.name in _DATABASE_CLIENTS:
        texts = (text for each in (command, *command.upstream()) for text in (*each.arguments, each.input_text or ""))
        return "drop a database or its tables" if any(map(_DROPS.search, texts)) else None
    words = [command.name, *command.arguments]
    while words[1:] and words[0] in _LAUNCHERS:
        del words[0]
    return next((harm for harm, patterns in _BY_WORDS.items() if matches(" ".join(words).lower(), patterns)), None)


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
