"""Running the checks on a fresh checkout of a commit. No branch moves to a commit that has not passed this."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from anchorwatch.ledger.rounds.records import CheckResult
from anchorwatch.ledger.verifying.checks import run_check
from anchorwatch.model.secrets import mask
from anchorwatch.session.run.nights import Night
from anchorwatch.session.run.places import bringing
from anchorwatch.session.run.places.operators_git import Git
from anchorwatch.session.run.toolchain import environment_with
from anchorwatch.store.sessions import Store
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.scratch.confinement import Confinement, best_confinement
from anchorwatch.workspace.scratch.copy import ScratchCopy
from anchorwatch.workspace.scratch.folder import scratch_folder
from anchorwatch.workspace.scratch.room import require_room, size_of
from anchorwatch.workspace.tool_output import is_likely_output

_LARGEST_COPIED = 2**30
_WHOLE = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false")
_ADVICE = f"Set TMPDIR to a larger disk, or list what the checks need in {bringing.INCLUDE_FILE}"


def prove(
    store: Store,
    night: Night,
    commit: str,
    checks: Sequence[str],
    *,
    worked_in: str,
    hand_made: Iterable[str] = (),
    cancel: threading.Event | None = None,
) -> list[CheckResult]:
    """The workspace's own checks are run too. It stops at the first that fails.

    `worked_in` has the dependencies and build output to use. `hand_made` are the files that the agent itself created.
    """
    settings = store.settings(night.home).verifier
    if not (commands := list(dict.fromkeys((*settings.checks, *checks)))):
        return []
    operators = Git.at_top_of(night.home)
    agents = Git.at_top_of(worked_in) if os.path.isdir(worked_in) else operators
    sources = _sources(night, operators, agents)
    left_out = bringing.never_brought(operators, store.home)
    left_out += [git.folder / path for path in hand_made for git in (operators, agents)]
    shared = [top / path for path, top in sources.items() if _is_too_large(top / path, left_out)]
    with scratch_folder(outside=operators.folder) as folder:
        # Read-only would keep nothing of the operator's from being read, and breaks tools with a sandbox of their own.
        is_replaced = best_confinement(folder) is Confinement.REPLACED
        confinement = Confinement.REPLACED if is_replaced else Confinement.NONE
        copy = ScratchCopy(night.home, folder, confinement, left_out=left_out, linked=list(map(str, shared)))
        _check_out(operators, commit, copy)
        wanted = (top / path for path, top in sources.items())
        require_room(wanted, folder, left_out={*left_out, *shared}, advice=_ADVICE)
        bringing.bring(((top, path) for path, top in sources.items()), copy.root, copy.copy)
        within, env, results = copy.confining_words(), copy.environment(environment_with(night.toolchain)), []
        for command in filter(None, (night.setup, *commands)):
            line, workspace = copy.relocation.redirected(command), str(copy.workspace)
            result = run_check(line, workspace, env, settings.timeout, cancel, within=within, scratch=copy.temporary)
            results.append(replace(result, command=mask(command)))
            if result.outcome != "passed":
                break
        return results


def _sources(night: Night, operators: Git, agents: Git) -> Mapping[str, Path]:
    """By path, the checkout to take it from. The agent may install and build. All else is as the operator has it."""
    sources = dict.fromkeys(night.brought, operators.folder)
    built = (path for path in night.brought if _is_built(agents.folder, path))
    return sources | dict.fromkeys((*built, *bringing.dependencies_in(agents)), agents.folder)


def _is_built(top: Path, path: str) -> bool:
    a_file = f"{path}/any" if (top / path).is_dir() else path
    return os.path.lexists(top / path) and is_likely_output(a_file, ignored=True)


def _is_too_large(source: Path, left_out: Sequence[Path]) -> bool:
    """Dependencies may link back to the sources, so they are copied whatever their size."""
    return not bringing.is_dependencies(source) and size_of(source, left_out) > _LARGEST_COPIED


def _check_out(operators: Git, commit: str, copy: ScratchCopy) -> None:
    """With the operator's own git, which has their line endings and filters."""
    git = Git(operators.folder, {"GIT_INDEX_FILE": str(copy.temporary / "index")})
    git.quietly(*_WHOLE, f"--work-tree={copy.root}", "read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
    (copy.temporary / "index").unlink()
    copy.workspace.mkdir(parents=True, exist_ok=True)
    clone = Repository(str(copy.root))
    clone.run("update-ref", "--no-deref", "HEAD", commit)
    clone.run("read-tree", commit, timeout=120)
