"""Walking a syntax tree in the order that the shell would, keeping track of the folder and of literal variables."""

import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from anchorwatch.analysis.shell.commands import UNKNOWN, Command, Redirect, Word
from anchorwatch.analysis.shell.expansion import Expander
from anchorwatch.analysis.shell.syntax import Node, statements
from anchorwatch.analysis.shell.wrappers import folder_after, unwrap

_SHELLS = {"bash", "sh", "zsh", "dash", "ksh"}
_MOST_STATEMENTS = 2000
_MOST_INNER_SCRIPTS = 20
_BARE = Command(())


Matcher = Callable[[Word, str | None], list[Word]]
"""The names that a word with wildcards stands for, in a folder."""


def parse(
    text: str, cwd: str = ".", variables: Mapping[str, str] | None = None, matcher: Matcher | None = None
) -> tuple[Command, ...]:
    """The simple commands in the text, in order, with those inside `$(…)`, loops, functions and `bash -c`.

    Both sides of a condition are included. Text that does not parse has none. `~` is expanded if `HOME` is given.
    With a `matcher`, a loop over a wildcard is read once for each match.
    """
    reader = _Reader(matcher)
    scope = _Scope(cwd, {name: Word(value) for name, value in (variables or {}).items()})
    try:
        reader.block(statements(text) or [], scope, _BARE)
    except (RecursionError, ValueError):
        return ()
    return tuple(reader.commands)


@dataclass
class _Scope:
    cwd: str | None
    variables: dict[str, Word]
    earlier_folders: list[str | None] = field(default_factory=list)

    def subshell(self) -> "_Scope":
        return _Scope(self.cwd, dict(self.variables))


class _Reader:
    """`setting` is a command with no words that says how the next ones are connected: pipes, `&&` and `&`."""

    def __init__(self, matcher: Matcher | None) -> None:
        self._matcher = matcher
        self.commands: list[Command] = []
        self._statements = self._inner_scripts = 0

    def block(self, nodes: list[Node], scope: _Scope, setting: Command) -> None:
        for node in nodes:
            self._statement(node, scope, setting)

    def _statement(self, node: Node, scope: _Scope, setting: Command) -> None:
        self._statements += 1
        if self._statements > _MOST_STATEMENTS:
            return
        if node.get("Background"):
            scope, setting = scope.subshell(), replace(setting, in_background=True)
        body = node.get("Cmd", {})
        redirects = tuple(self._redirect(each, scope) for each in node.get("Redirs", ()))
        if body.get("Type", "CallExpr") == "CallExpr":
            self._simple(body, scope, replace(setting, redirects=redirects))
            return
        if redirects:
            self.commands.append(replace(setting, cwd=scope.cwd, redirects=redirects))
            setting = replace(setting, piped_from=self.commands[-1])
        self._compound(body, scope, setting)

    def _compound(self, node: Node, scope: _Scope, setting: Command) -> None:
        match node.get("Type"):
            case "BinaryCmd" if node["Op"] in ("|", "|&"):
                self._statement(node["X"], scope.subshell(), replace(setting, is_piped=True))
                feeding = self.commands[-1] if self.commands else None
                self._statement(node["Y"], scope.subshell(), replace(setting, piped_from=feeding))
            case "BinaryCmd":
                dependent = self._after([node["X"]], scope, setting)[node["Op"] == "&&"]
                self._statement(node["Y"], scope, replace(dependent, joined_by=node["Op"]))
            case "IfClause" | None if "Cond" in node:
                dependent_on = self._after(node["Cond"], scope, setting)
                self.block(node.get("Then", []), scope, dependent_on[True])
                if "Else" in node:
                    self._compound(node["Else"], scope, dependent_on[False])
            case "TestClause" if words := self._test_words(node["X"], scope):
                self.commands.append(replace(setting, words=(Word("test"), *words), cwd=scope.cwd))
            case "Subshell":
                self.block(node.get("Stmts", []), scope.subshell(), setting)
            case "FuncDecl":
                self._statement(node["Body"], scope.subshell(), setting)
            case "TimeClause" if "Stmt" in node:
                self._statement(node["Stmt"], scope, setting)
            case "DeclClause":
                self._assign(node.get("Args", []), scope)
            case "ForClause" if "Name" in node["Loop"]:
                items = [word for item in node["Loop"].get("Items", ()) for word in self._expander(scope).words(item)]
                if matcher := self._matcher:
                    items = [name for item in items for name in (matcher(item, scope.cwd) if item.pattern else [item])]
                for item in items[:100] or [Word(UNKNOWN)]:
                    scope.variables[node["Loop"]["Name"]["Value"]] = item
                    self.block(node.get("Do", []), scope, setting)
            case _:
                for part in ("Cond", "Then", "Do", "Stmts"):
                    self.block(node.get(part, []), scope, setting)
                for branch in filter(None, (node.get("Else"), *node.get("Items", ()))):
                    self._compound(branch, scope, setting)

    def _after(self, condition: list[Node], scope: _Scope, setting: Command) -> dict[bool, Command]:
        """Read the condition. Returns the setting for what runs if it holds, and for what runs if it does not."""
        known = len(self.commands)
        self.block(condition, scope, setting)
        if len(self.commands) == known:
            return {True: setting, False: setting}
        last, is_negated = self.commands[-1], bool(condition[-1].get("Negated"))
        return {
            holds: replace(setting, runs_if=(*setting.runs_if, (last, holds != is_negated))) for holds in (True, False)
        }

    def _test_words(self, test: Node, scope: _Scope) -> list[Word]:
        """`[[ ! -f x ]]` as the arguments of `test`. Empty for any other kind of test."""
        if test.get("Type") == "Word":
            return [self._expander(scope).text(test)]
        operand = self._test_words(test["X"], scope) if test.get("Type") == "UnaryTest" else []
        return [Word(test["Op"]), *operand] if operand else []

    def _simple(self, node: Node, scope: _Scope, setting: Command) -> None:
        expander = self._expander(scope)
        words = tuple(word for each in node.get("Args", ()) for word in expander.words(each))
        self._assign(node.get("Assigns", []), scope.subshell() if words else scope)
        command = unwrap(replace(setting, words=words, cwd=scope.cwd))
        if inner := self._inner_script(command):
            if command.redirects:
                self.commands.append(replace(command, words=()))
            inner_scope = scope if command.name == "eval" else _Scope(command.cwd, dict(scope.variables))
            self.block(inner, inner_scope, replace(command, words=(), redirects=()))
        elif words or command.redirects:
            self.commands.append(command)
            _apply_builtin(command, scope)

    def _inner_script(self, command: Command) -> list[Node] | None:
        text: str | None = None
        if command.name == "eval":
            text = " ".join(command.arguments)
        elif command.name in _SHELLS:
            operands = command.operands(("-o", "-eo", "-euo", "-O"))
            if command.has_option("c") and operands:
                text = operands[0]
            elif not operands:
                text = command.input_text
        self._inner_scripts += bool(text)
        return statements(str(text)) if text and self._inner_scripts <= _MOST_INNER_SCRIPTS else None

    def _assign(self, assignments: list[Node], scope: _Scope) -> None:
        for each in assignments:
            if "Name" in each and not each.get("Naked"):
                value = self._expander(scope).text(each.get("Value"))
                is_plain = each.keys().isdisjoint(("Array", "Append", "Index"))
                scope.variables[each["Name"]["Value"]] = value if is_plain else Word(UNKNOWN)

    def _redirect(self, node: Node, scope: _Scope) -> Redirect:
        expander = self._expander(scope)
        if node["Op"] not in ("<<", "<<-"):
            return Redirect(node["Op"], expander.text(node["Word"]))
        expander.text(node.get("Hdoc"))  # For the commands in any `$(…)`.
        return Redirect(node["Op"], Word(node.get("Text", "")))

    def _expander(self, scope: _Scope) -> Expander:
        folder = Word(scope.cwd if scope.cwd and posixpath.isabs(scope.cwd) else UNKNOWN)

        def substitute(nodes: list[Node]) -> Word:
            first = len(self.commands)
            self.block(nodes, scope.subshell(), replace(_BARE, is_piped=True))
            inside = tuple(self.commands[first:])
            return folder if [each.words for each in inside] == [("pwd",)] else Word(UNKNOWN, sources=inside)

        return Expander(scope.variables | {"PWD": folder}, substitute)


def _apply_builtin(command: Command, scope: _Scope) -> None:
    if command.name == "popd" or command.words == ("cd", "-"):
        scope.cwd = scope.earlier_folders.pop() if scope.earlier_folders else None
    elif command.name in ("cd", "pushd"):
        scope.earlier_folders.append(scope.cwd)
        target = next(iter(command.operands()), scope.variables.get("HOME", Word(UNKNOWN)))
        scope.cwd = folder_after(scope.cwd, target)
    elif command.name == "read":
        scope.variables |= dict.fromkeys(command.operands(), Word(UNKNOWN, sources=(command,)))
