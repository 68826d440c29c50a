"""The three tools that a model gets, and what they answer."""

import contextlib
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec

from anchorwatch.ledger.ledger import Ledger
from anchorwatch.ledger.rounds.records import Claim, Round
from anchorwatch.ledger.verifying.judging import some
from anchorwatch.model.errors import BadRequest, StoreError
from anchorwatch.model.progress import count_progress
from anchorwatch.model.text import one_line, plural, printable
from anchorwatch.store.sessions import SessionLog

_MAX_LINES, _MAX_OUTPUT = 30, 2000
T = TypeVar("T")


class Tool(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]


def _schema(*required: str, **properties: tuple[str, str]) -> dict[str, Any]:
    described = {name: {"type": kind, "description": text} for name, (kind, text) in properties.items()}
    return {"type": "object", "properties": described, **({"required": list(required)} if required else {})}


TOOLS = (
    Tool(
        "longhorizon_verify",
        "Have a finished piece of work verified. The operator's checks are run, then a verifier that has not seen this "
        "conversation inspects the workspace. Only verified work counts as progress. Call it alone, and change nothing "
        "until it answers. A rejection says what is missing.",
        _schema(
            "claim",
            claim=("string", "What is now done, as one statement that can be checked from the files."),
            acceptance=("string", "What has to be true for the claim to hold."),
            evidence_hint=("string", "Where the verifier should look."),
            note=("string", "Anything else that the verifier or the operator should know."),
            item=("string", "The id of the plan item that this completes."),
        ),
    ),
    Tool(
        "longhorizon_ledger",
        "List the latest rounds of verification: what was verified, and what was rejected and why.",
        _schema(
            limit=("integer", "How many of the latest rounds to list. Default 20."),
            include_rejected=("boolean", "List rejected rounds too. Default true."),
        ),
    ),
    Tool(
        "longhorizon_state",
        "Get what is verified, what has changed since, and what is left. Use it when unsure where the task stands.",
        _schema(),
    ),
)


class _VerifyArguments(msgspec.Struct):
    claim: str = ""
    acceptance: str = ""
    evidence_hint: str = ""
    note: str = ""
    item: str | int | None = None


class _LedgerArguments(msgspec.Struct):
    limit: Annotated[int, msgspec.Meta(ge=1)] = 20
    include_rejected: bool = True


def answer_tool(log: SessionLog, name: str, arguments: Mapping[str, Any], run_claim: Callable[[Claim], Round]) -> str:
    """The text for the model. Raises BadRequest for an unknown tool, bad arguments, or a claim that was refused."""
    ledger = Ledger(log)
    if name == "longhorizon_verify":
        return describe_round(run_claim(Claim(**msgspec.structs.asdict(_read(name, arguments, _VerifyArguments)))))
    if name == "longhorizon_ledger":
        wanted = _read(name, arguments, _LedgerArguments)
        rounds = [entry for entry in ledger.rounds() if wanted.include_rejected or entry.progress]
        stale = ledger.stale()
        lines = [_line(entry, stale.get(entry.round, [])) for entry in rounds[-min(wanted.limit, 200) :]]
        return (
            "\n".join((f"The latest {len(lines)} of {plural(len(rounds), 'round')}:", *lines))
            if lines
            else "No rounds."
        )
    if name == "longhorizon_state":
        return _describe_state(ledger)
    raise BadRequest(f"There is no tool {one_line(name)!r}. The tools are {', '.join(tool.name for tool in TOOLS)}.")


def describe_round(entry: Round) -> str:
    """For the agent: whether it is progress, and if not, exactly why."""
    word = "REVIEWED, no tests run" if entry.is_only_reviewed else "VERIFIED"
    outcome = f"{word}, recorded as progress" if entry.progress else "REJECTED, not progress"
    lines = [f"Round {entry.round}: {outcome} ({entry.control_lines}).", f"Claim: {one_line(entry.claim, 500)}"]
    lines += _section("Why", entry.reasons) + _section("Missing", entry.missing) + _section("Evidence", entry.evidence)
    lines += _section("Checks", [check.described for check in entry.checks])
    for check in entry.checks:
        if check.outcome != "passed" and check.output:
            lines += [f"Output of `{check.command}`:", check.output[-_MAX_OUTPUT:]]
    lines += _section("Flagged tests", [flag.key for flag in entry.flagged_tests if not flag.accepted])
    lines += _section("Not checked", entry.evidence_gaps) + _section("Notes", entry.remarks)
    if entry.task_state:
        lines.append(f"Task state: {entry.task_state}")
    if entry.verdict == "blocked":
        lines.append("The claim could not be judged. Verify again once the cause is gone, or tell the user.")
    elif not entry.progress:
        lines.append("Do not report this as done. Put it right, then verify the same claim again.")
    return printable("\n".join(lines))


def _describe_state(ledger: Ledger) -> str:
    state, stale = ledger.state(), ledger.stale()
    verified = [_line(entry, stale.get(entry.round, [])) for entry in ledger.rounds() if entry.progress]
    labels = {}
    with contextlib.suppress(StoreError):  # A damaged plan is among the state's warnings.
        labels = {item.text: f"{item.label} {item.details}" for item in ledger.plan.items()}
    pending = [f"{one_line(each.claim)}: {'; '.join(each.reasons)}" for each in state.pending_claims]
    progress = count_progress(len(verified), ledger.tally().reviewed)
    lines = [f"{plural(state.rounds, 'round')}: {progress}, {len(state.rejected_rounds)} rejected."]
    if state.task_state:
        lines.append(f"Task state: {state.task_state}")
    lines += _section("Verified, latest first", verified[::-1])
    lines += _section("What is left", [labels.get(text, text) for text in state.open_items], 200)
    lines += _section("Rejected and not made good, latest first", pending[::-1]) + _section("Warnings", state.warnings)
    if paths := ledger.unverified_paths():
        lines.append(f"Changed and not yet verified: {some(paths)}")
    return printable("\n".join(lines))


def _line(entry: Round, stale: list[str]) -> str:
    if entry.progress:
        since = f" (stale, changed since: {some(stale, 5)})" if stale else ""
        return f"Round {entry.round} {entry.outcome}: {one_line(entry.claim, 300)}{since}"
    missing = f" Missing: {'; '.join(entry.missing)}" if entry.missing else ""
    why = one_line(f"{'; '.join(entry.reasons)}.{missing}", 800)
    return f"Round {entry.round} rejected ({entry.control_lines}): {one_line(entry.claim, 300)}. Why: {why}"


def _section(title: str, items: Iterable[str], limit: int = _MAX_LINES) -> list[str]:
    lines = [f"- {one_line(item, 1200)}" for item in items]
    more = [f"- and {len(lines) - limit:,} more"] if len(lines) > limit else []
    return [f"{title}:", *lines[:limit], *more] if lines else []


def _read(tool: str, arguments: Mapping[str, Any], kind: type[T]) -> T:
    try:
        given = msgspec.convert(arguments or {}, dict[str, Any])
        return msgspec.convert({name: value for name, value in given.items() if value is not None}, kind, strict=False)
    except ValueError as error:
        raise BadRequest(f"{tool} cannot use these arguments: {error}. Nothing was verified or changed.") from error
