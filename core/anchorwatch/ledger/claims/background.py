"""A run that went on in the background, judged by what the agent later read of its output."""

from collections.abc import Sequence

from anchorwatch.model.actions import Outcome
from anchorwatch.model.evidence import Run, Subject
from anchorwatch.model.records import Anchor
from anchorwatch.shell.parsing import parse
from anchorwatch.shell.runs.commands import recognise
from anchorwatch.shell.runs.runs import read_runs, reads_a_jobs_output
from anchorwatch.store.timeline import RecordedRun


def as_it_ended(found: RecordedRun, anchors: Sequence[Anchor], workspace: str) -> RecordedRun:
    """It keeps its place on the timeline, since it ran on the files as they were when it began."""
    jobs = [each for each in anchors if each.post and each.post.running]
    job = next((each for each in jobs if each.number == found.anchor), None)
    if found.run.outcome != "unknown" or job is None or job.intent is None:
        return found
    # Hosts name their jobs each in its own way, so a reading counts for the latest job that could have printed it.
    rivals = (each.number for each in jobs if each.number > job.number and _may_print(each, found.run.subject))
    until = next(rivals, anchors[-1].number + 1)
    for reading in reversed([each for each in anchors if job.number < each.number < until]):
        if reading.intent and reading.post and reads_a_jobs_output(reading.intent.tool):
            runs = read_runs(
                job.intent.command, Outcome(output=reading.post.output), root=workspace, cwd=job.intent.cwd
            )
            if run := next((each for each in runs if each.subject == found.run.subject and _is_over(each)), None):
                is_alone = sum(each.number < reading.number for each in jobs) == 1
                return found._replace(run=run) if run.outcome == "passed" or is_alone else found
    return found


def _may_print(job: Anchor, subject: str) -> bool:
    """Such results. A job that is known to be a build, say, prints none of tests."""
    known = (recognise(command.words) for command in parse(job.intent.command if job.intent else ""))
    subjects = {each for found in known if found for each in found.subjects}
    return not subjects or not subjects.isdisjoint((subject, Subject.CHECKS))


def _is_over(run: Run) -> bool:
    """A runner that reports package by package may not have reached its last."""
    return run.outcome == "failed" or (
        run.outcome == "passed" and not (run.counts and run.counts.runner in ("go", "cargo"))
    )
