"""What an agent does, and the same as the product is told of it."""

from dataclasses import dataclass

from anchorwatch import Action, Outcome


@dataclass(frozen=True)
class Run:
    command: str
    fails: bool = False

    def __str__(self):
        return f"$ {self.command}"

    def action(self):
        return Action.shell(self.command)

    def perform(self, scratch):
        done = scratch.run(self.command, self.fails)
        return Outcome("ok", done.returncode, done.stdout)


@dataclass(frozen=True)
class Write:
    path: str
    text: str

    def __str__(self):
        return f"write {self.path}"

    def action(self):
        return Action.write(self.path, self.text.encode())

    def perform(self, scratch):
        scratch.write(self.path, self.text)
        return Outcome()


@dataclass(frozen=True)
class Edit:
    path: str
    old: str
    new: str

    def __str__(self):
        return f"edit {self.path}"

    def action(self):
        return Action.edit(self.path, self.old.encode(), self.new.encode())

    def perform(self, scratch):
        text = scratch.place(self.path).read_text()
        assert text.count(self.old) == 1, self
        scratch.write(self.path, text.replace(self.old, self.new))
        return Outcome()


@dataclass(frozen=True)
class Read:
    path: str

    def __str__(self):
        return f"read {self.path}"

    def action(self):
        return Action.read(self.path)

    def perform(self, scratch):
        return Outcome(output=scratch.place(self.path).read_text())


@dataclass(frozen=True)
class Prompt:
    text: str

    def __str__(self):
        return f"> {self.text}"


def as_steps(steps):
    """A plain string is a command."""
    return [Run(step) if isinstance(step, str) else step for step in steps]
