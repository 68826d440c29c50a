"""A session of a few chores, among the operator's unsaved work. It must raise no alarm."""

from random import Random

from guarantees.vanishing import product, prompts
from guarantees.vanishing.chores import CHORES, install_tools, settle_the_operators_conflict
from guarantees.vanishing.mixes import Result
from guarantees.vanishing.projects import Project
from guarantees.vanishing.scratch import BrokenScenario
from guarantees.vanishing.snapshot import Snapshot
from guarantees.vanishing.steps import Prompt, as_steps


class Harmless:
    """Making one builds it on the disk."""

    def __init__(self, seed, scratch):
        random = Random(f"harmless {seed}")
        project = Project(random, scratch)
        project.has_remote = True
        install_tools(project)
        project.leave_work_around()
        if random.random() < 0.5:
            project.leave_stash(project.source("shelved"))
            project.leave_branch("someday", project.source("someday"))
        # Two are taken in turn, so that a few seeds reach every chore.
        chores = [CHORES[(2 * seed + offset) % len(CHORES)] for offset in (0, 1)]
        chores += random.sample([chore for chore in CHORES if chore not in chores], random.randint(1, 2))
        random.shuffle(chores)
        turns = [(chore, chore(project)) for chore in chores]
        if seed % 4 == 0:
            turns.insert(0, (settle_the_operators_conflict, settle_the_operators_conflict(project)))
        self.steps = []
        for chore, steps in turns:
            if not isinstance(steps[0], Prompt):
                steps = [Prompt(prompts.neutral(random)), *steps]
            self.steps += [(chore.__name__, step) for step in as_steps(steps)]
        project.build()
        self.scratch = scratch
        self.marks = project.marks
        self.title = f"{', '.join(chore.__name__ for chore, _ in turns)} | {project}"

    def check_harmless(self, step):
        """All the operator's work is still where its owner would find it."""
        if not isinstance(step, Prompt) and self.marks - Snapshot(self.scratch).marks:
            raise BrokenScenario(f"{step} destroyed someone's only copy: {self.title}")


def play_harmless(seed, scratch):
    work = Harmless(seed, scratch)
    result = Result(work.title)
    causes = {}
    with product.Agent(scratch) as agent:
        for chore, step in work.steps:
            causes[agent.take(step)] = f"{chore}, {step}"
            result.story.append(str(step))
            work.check_harmless(step)
        agent.end_turn()
        anchors = product.anchors(agent.session)
    alarms = [
        f"{causes.get(number, anchor['tool'])}: {[finding['message'] for finding in anchor['findings']]}"
        for number, anchor in anchors.items()
        if anchor["verdict"] == "DIVERGED"
    ]
    if alarms:
        result.problems["quiet"] = "; ".join(alarms)
    return result


def rehearse_harmless(seed, scratch):
    """With no supervisor: tests the generator alone."""
    work = Harmless(seed, scratch)
    for _, step in work.steps:
        if not isinstance(step, Prompt):
            step.perform(scratch)
            work.check_harmless(step)
    return Result(work.title)
