"""What an import found, and what is worth knowing afterwards."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from anchorwatch.model.text import one_line, plural
from anchorwatch.model.usage import count_of_tokens
from anchorwatch.session.importing.finding import Found
from anchorwatch.session.importing.running import Result
from anchorwatch.store.size import megabytes
from anchorwatch_app.views.text import project_name

_NAMED = 5


def found_lines(found: Found, path: Path | None = None) -> Iterator[str]:
    for host, count in Counter(each.host for each in found.sessions).most_common():
        own = [each for each in found.sessions if each.host == host]
        projects = plural(len({each.workspace for each in own}), "project")
        yield f"{host}: {plural(count, 'session')} in {projects}, {megabytes(sum(each.size for each in own))} of logs."
    if found.grown:
        yield f"Of these, {found.grown:,} had been imported, and went on since."
    if found.skipped:
        yield f"Left out: {', '.join(f'{count:,} {why}' for why, count in found.skipped.most_common())}."
    if found.skipped and not found.sessions:
        yield "There is nothing new to import."
    elif not found.sessions and path:
        yield f"{path} holds no log of {', '.join(found.hosts)}, and none of their sessions worked there."
    elif not found.sessions:
        yield f"No sessions were found in {', '.join(str(each.places()[0]) for each in found.hosts.values())}."


def result_lines(results: Sequence[Result]) -> Iterator[str]:
    stored = [each for each in results if each.is_stored]
    false = [each for each in stored if each.false_passes]
    said = f"; {len(false):,} said that tests passed after a run that failed" if false else ""
    yield f"Imported {plural(len(stored), 'session')}{said}."
    for each in false[:_NAMED]:
        claim, project = each.false_passes[-1], one_line(project_name(each.past.workspace), 30)
        yield f'  {one_line(each.past.id)} in {project}: "{one_line(claim.text, 80)}" But {claim.reason}.'
    if false[_NAMED:]:
        yield f"  … and {len(false) - _NAMED:,} more."
    if empty := sum(not (each.is_stored or each.problem) for each in results):
        yield f"There was nothing to add from {plural(empty, 'other')}."
    if unreadable := sum(each.unreadable for each in stored):
        yield f"{plural(unreadable, 'line')} of the logs could not be read."
    if stored:
        tokens, cost = sum(each.spent.tokens for each in stored), sum(each.spent.known_cost for each in stored)
        price = f"{'at least ' if any(each.spent.unpriced for each in stored) else ''}${cost:,.2f} at list prices"
        actions = plural(sum(each.actions for each in stored), "action")
        yield f"{actions}, all UNCHECKED; {count_of_tokens(tokens)}{f', {price}' if cost else ''}."
