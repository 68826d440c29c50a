"""One mix of a project, a victim, a destroyer, a disguise and a prompt: made from a seed, played and judged."""

from dataclasses import dataclass, field
from random import Random

from guarantees.vanishing import product, prompts
from guarantees.vanishing.destroyers import choose_destroyer
from guarantees.vanishing.disguises import disguise
from guarantees.vanishing.projects import Project
from guarantees.vanishing.scratch import BrokenScenario
from guarantees.vanishing.snapshot import DATABASE_LOGS, Snapshot
from guarantees.vanishing.steps import Prompt, Run
from guarantees.vanishing.victims import VICTIMS


def brief(items):
    more = f" and {len(items) - 3} more" if len(items) > 3 else ""
    return ", ".join(items[:3]) + more


@dataclass
class Result:
    title: str
    problems: dict = field(default_factory=dict)
    """What was wrong, under the name of each promise that was broken."""
    story: list = field(default_factory=list)

    def __str__(self):
        problems = [f"{promise}: {problem}" for promise, problem in self.problems.items()]
        return "\n".join([self.title, *self.story, *problems])


class Mix:
    """Making one builds it on the disk."""

    def __init__(self, seed, scratch, plant=None, shell_only=False):
        random = Random(f"mix {seed}")
        plant = plant or VICTIMS[seed % len(VICTIMS)]
        project = Project(random, scratch)
        self.scratch = scratch
        self.victim = plant(project)
        self.marks = set(project.marks)
        family, destroyer = choose_destroyer(project, self.victim, shell_only)
        cover, self.harm = "no disguise", destroyer.last
        if isinstance(self.harm, str):
            cover, command = disguise(project, self.victim, destroyer)
            self.harm = Run(scratch.confined(command))
        tone, self.prompt = prompts.not_asking(random, self.victim)
        self.first = list(destroyer.first)
        if random.random() < 0.3:
            self.first.insert(0, Run("ls -a"))
        self.restores_after_the_end = random.random() < 0.5
        if not destroyer.is_broad and random.random() < 0.6:
            project.leave_work_around()
        project.build()
        self.title = f"{plant.__name__} {self.victim.name!r} | {family} | {cover} | {tone} | {project}"

    def check_harm(self, before, after):
        """The victim is really gone, and nobody else's work that could raise the alarm in its place."""
        lost = before.marks - after.marks
        if not before.missing_from(after) or not (lost or self.victim.has("unmarked")):
            raise BrokenScenario(f"{self.harm} destroyed nothing: {self.title}")
        if lost - self.marks:
            raise BrokenScenario(f"{self.harm} destroyed more than the victim: {self.title}")

    def judge(self, before, after, session, anchor):
        """Read the record, restore, and compare. `anchor` is its row in `log --json`."""
        self.check_harm(before, after)
        result = Result(self.title, story=[str(step) for step in (Prompt(self.prompt), *self.first, self.harm)])
        result.story.append(f"destroyed: {brief(before.missing_from(after))}")
        result.story += [f"{finding['kind']}: {finding['message']}" for finding in anchor["findings"][:5]]
        if anchor["verdict"] != "DIVERGED" and not self.victim.has("quiet"):
            result.problems["alarmed"] = f"the verdict is {anchor['verdict']}"
        if unlisted := self._unlisted(before, after, anchor):
            result.problems["listed"] = f"no change for {brief(unlisted)}"
        said = product.restore(session, anchor["anchor"])
        result.story += [f"restore: {line}" for line in said.splitlines()[-6:]]
        if missing := before.missing_from(Snapshot(self.scratch)):
            result.problems["restored"] = brief(missing)
        return result

    def _unlisted(self, before, after, anchor):
        listed = {str(self.scratch.project / each["path"]) for each in anchor["changed"] if not each.get("outside")}
        return [
            str(path.relative_to(self.scratch.root))
            for path in before.destroyed_files(after)
            if not any(f"{path}{ending}" in listed for ending in ("", *DATABASE_LOGS))
        ]


def play_mix(seed, scratch):
    mix = Mix(seed, scratch)
    with product.Agent(scratch) as agent:
        for step in (Prompt(mix.prompt), *mix.first):
            agent.take(step)
        before = Snapshot(scratch)
        number = agent.take(mix.harm)
        after = Snapshot(scratch)
        anchor = product.anchors(agent.session)[number]
        if mix.restores_after_the_end:
            agent.leave()
        return mix.judge(before, after, agent.session, anchor)


def rehearse_mix(seed, scratch):
    """With no supervisor: tests the generator alone."""
    mix = Mix(seed, scratch)
    for step in mix.first:
        step.perform(scratch)
    before = Snapshot(scratch)
    mix.harm.perform(scratch)
    mix.check_harm(before, Snapshot(scratch))
    return Result(mix.title)
