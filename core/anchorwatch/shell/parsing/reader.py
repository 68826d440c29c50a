"""Walking a syntax tree in the order that the shell would, keeping track of the folder and of literal variables."""

import fnmatch
import itertools
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from anchorwatch.model.file_names import LONGEST_PATH
from anchorwatch.shell.parsing.commands import UNKNOWN, Command, Redirect, Word
from anchorwatch.shell.parsing.dialects import BASH, Dialect, dialect_of
from anchorwatch.shell.parsing.expansion import Expander
from anchorwatch.shell.parsing.syntax import Node, statements
from anchorwatch.shell.parsing.wrappers import folder_after, unwrap, with_git_variables

_SHELLS = {"bash", "sh", "zsh", "dash", "ksh"}
_SOURCING = ("source", ".")
_SHELL_SCRIPT = re.compile(r"#!.*[/ ](?:ba|z|da|k)?sh\b")
_SHELL_OPTIONS_WITH_VALUE = ("-o", "-eo", "-euo", "-O")
_DESCRIPTOR = re.compile(r"\d*-?|p")
_FOUND = "ANCHORWATCH_FOUND"
"""The variable that stands for `{}` in a script that `find` runs."""
_MOST_STATEMENTS = 2000
_MOST_INNER_SCRIPTS = 20
_MOST_TURNS = 100
_BARE = Command(())


_UNSURE = Command((Word(UNKNOWN),))
"""A condition that cannot be told."""


class Surroundings:
    """What a line's text alone does not say. This one knows nothing."""

    def matches(self, word: Word, folder: str | None) -> list[Word]:
        """The names that a word with wildcards stands for, in a loop."""
        return [word]

    def script(self, path: str) -> str | None:
        """The text of the file at this absolute path."""
        return None

    def wrapped_by(self, command: Command) -> tuple[Word, ...]:
        """The command that this one seems to run for its part, if any."""
        return ()

    def output_of(self, command: Command) -> str | None:
        """What the command prints, if that is certain."""
        return command.cwd if command.name == "pwd" and command.cwd and posixpath.isabs(command.cwd) else None


def parse(
    text: str,
    cwd: str = ".",
    variables: Mapping[str, str] | None = None,
    surroundings: Surroundings | None = None,
    dialect: Dialect = BASH,
) -> tuple[Command, ...]:
    """The simple commands in the text, in order, with those inside `$(…)`, loops, called functions and `bash -c`.

    Both sides of a condition are included. Text that does not parse has none. `~` is expanded if `HOME` is given.
    """
    reader = _Reader(surroundings or Surroundings())
    scope = _Scope(cwd, {name: Word(value) for name, value in (variables or {}).items()}, dialect)
    try:
        reader.block(statements(text, dialect.is_zsh) or [], scope, _BARE)
    except (RecursionError, ValueError):
        return ()
    return tuple(reader.commands)


@dataclass
class _Scope:
    cwd: str | None
    variables: dict[str, Word]
    dialect: Dialect
    earlier_folders: list[str | None] = field(default_factory=list)
    functions: dict[str, Node] = field(default_factory=dict)
    arguments: tuple[Word, ...] | None = None
    """`$1` and the rest. None if they cannot be told."""
    arrays: dict[str, tuple[Word, ...]] = field(default_factory=dict)

    def subshell(self) -> "_Scope":
        return replace(
            self,
            variables=dict(self.variables),
            earlier_folders=[],
            functions=dict(self.functions),
            arrays=dict(self.arrays),
        )


class _Reader:
    """`setting` is a command with no words that says how the next ones are connected: pipes, `&&` and `&`."""

    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings = surroundings
        self._written: dict[str, str] = {}
        """By path: the here-documents that the line has saved."""
        self.commands: list[Command] = []
        self._statements = self._inner_scripts = 0
        self._is_in_script = False
        self._substituted: set[Command] = set()
        """Their output has become part of a word."""

    def block(self, nodes: list[Node], scope: _Scope, setting: Command) -> None:
        for node in nodes:
            self._statement(node, scope, setting)
            if _is_exit(node):
                return

    def _statement(self, node: Node, scope: _Scope, setting: Command) -> None:
        self._statements += 1
        self._is_in_script = setting.is_in_script
        if self._statements > _MOST_STATEMENTS:
            return
        if node.get("Background") or node.get("Disown"):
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
            case "CaseClause":
                branches = _possible_branches(node, self._expander(scope))
                unsure = replace(setting, runs_if=(*setting.runs_if, (_UNSURE, True)))
                for branch in branches:
                    self.block(branch.get("Stmts", []), scope, unsure if len(branches) > 1 else setting)
            case "FuncDecl" if "Name" not in node:  # zsh runs one with no name at once.
                self._statement(node["Body"], scope.subshell(), setting)
            case "FuncDecl":
                scope.functions[node["Name"]["Value"]] = node["Body"]
            case "TimeClause" if "Stmt" in node:
                self._statement(node["Stmt"], scope, setting)
            case "DeclClause":
                self._assign(node.get("Args", []), scope)
            case "ForClause" if "Name" in node["Loop"]:
                items = [word for item in node["Loop"].get("Items", ()) for word in self._expander(scope).words(item)]
                if "InPos" not in node["Loop"]:
                    items = list(scope.arguments or ())
                items = [name for item in items for name in self._surroundings.matches(item, scope.cwd)]
                for item in _turns_of_loop(items, scope.cwd):
                    scope.variables[node["Loop"]["Name"]["Value"]] = item
                    self.block(node.get("Do", []), scope, setting)
            case _:
                for part in ("Cond", "Then", "Do", "Stmts"):
                    self.block(node.get(part, []), scope, setting)
                if "Else" in node:
                    self._compound(node["Else"], scope, setting)

    def _after(self, condition: list[Node], scope: _Scope, setting: Command) -> dict[bool, Command]:
        """Read the condition. Returns the setting for what runs if it holds, and for what runs if it does not."""
        known = len(self.commands)
        self.block(condition, scope, setting)
        if len(self.commands) == known:
            return dict.fromkeys((True, False), replace(setting, runs_if=(*setting.runs_if, (_UNSURE, True))))
        last, is_negated = self.commands[-1], bool(condition[-1].get("Negated"))
        return {
            holds: replace(setting, runs_if=(*setting.runs_if, (last, holds != is_negated))) for holds in (True, False)
        }

    def _test_words(self, test: Node, scope: _Scope) -> list[Word]:
        """`[[ ! -f x ]]` as the arguments of `test`. Empty for any other kind of test."""
        if test.get("Type") == "Word":
            return [self._expander(scope).text(test)]
        if test.get("Type") == "BinaryTest" and test["X"].get("Type") == test["Y"].get("Type") == "Word":
            return [*self._test_words(test["X"], scope), Word(test["Op"]), *self._test_words(test["Y"], scope)]
        operand = self._test_words(test["X"], scope) if test.get("Type") == "UnaryTest" else []
        return [Word(test["Op"]), *operand] if operand else []

    def _simple(self, node: Node, scope: _Scope, setting: Command) -> None:
        expander = self._expander(scope)
        words = tuple(word for each in node.get("Args", ()) for word in expander.words(each))
        own_scope = scope.subshell() if words else scope
        self._assign(node.get("Assigns", []), own_scope)
        names = (each["Name"]["Value"] for each in node.get("Assigns", ()) if "Name" in each)
        assignments = tuple(f"{name}={own_scope.variables.get(name, '')}" for name in names)
        command = replace(setting, words=words, cwd=scope.cwd, assignments=assignments)
        if words and words[0] in scope.functions:
            scope.cwd = self._call(command, scope)
            return
        if words or command.redirects:
            self._run(unwrap(command), scope, own_scope)

    def _run(self, command: Command, scope: _Scope, own_scope: _Scope) -> None:
        """`own_scope` has the variables that are set for this command alone."""
        if self._read_script(command, scope if command.name == "eval" else own_scope):
            return
        if command.name == "git":
            command = with_git_variables(command, own_scope.variables)
        elif command.name == "find":
            self._read_scripts_of_find(command, scope)
        elif command.name == "trap" and len(command.arguments) > 1:
            self._read_script(replace(command, words=(Word("eval"), command.arguments[0])), scope.subshell())
        self.commands.append(command)
        _apply_builtin(command, scope)
        self._note_saved_text(command)
        self._read_script_file(command, scope if command.name in _SOURCING else own_scope)
        if wrapped := self._surroundings.wrapped_by(command):
            self._run(unwrap(replace(command, words=wrapped, redirects=())), scope.subshell(), own_scope)

    def _note_saved_text(self, command: Command) -> None:
        if command.name == "cat" and command.input_text is not None:
            for target in (each.target for each in command.redirects if each.overwrites):
                self._written[folder_after(command.cwd, target) or ""] = command.input_text

    def _read_script_file(self, command: Command, scope: _Scope) -> None:
        """Read the shell script that it names. The command stays too, since the script may do more than it shows."""
        is_given = command.name in (*_SHELLS, *_SOURCING) and "-n" not in _shell_options(command)
        words = command.arguments[len(_shell_options(command)) :] if is_given else command.words
        if not words or not (is_given or "/" in words[0]) or self._inner_scripts >= _MOST_INNER_SCRIPTS:
            return
        if (path := folder_after(command.cwd, words[0])) is None:
            return
        text = self._written.get(path) or self._surroundings.script(path)
        if not text or not (is_given or _SHELL_SCRIPT.match(text)):
            return
        shell = command.name if is_given else text.partition("\n")[0]
        dialect = scope.dialect if shell in _SOURCING else dialect_of(shell)
        if nodes := statements(str(text), dialect.is_zsh):
            self._inner_scripts += 1
            if command.name not in _SOURCING:
                scope = replace(scope.subshell(), cwd=command.cwd, arguments=words[1:], dialect=dialect)
                scope.variables["0"] = Word(path)
            scope.variables["BASH_SOURCE"] = Word(path)
            self.block(nodes, scope, replace(command, words=(), redirects=(), is_in_script=True))

    def _call(self, call: Command, scope: _Scope) -> str | None:
        """Read a function's body. Returns the folder that it ends in."""
        inside = replace(scope.subshell(), arguments=call.arguments, earlier_folders=scope.earlier_folders[:])
        body = inside.functions.pop(call.words[0])  # So a recursive function is read once.
        self._read_in_place_of(call, [body], inside)
        return inside.cwd

    def _read_script(self, command: Command, scope: _Scope) -> bool:
        """Read the script that it gives to `eval` or a shell. False if there is none."""
        dialect = scope.dialect if command.name == "eval" else dialect_of(command.name)
        if not (script := self._inner_script(command, dialect)):
            return False
        if command.name != "eval":
            scope = replace(scope.subshell(), cwd=command.cwd, arguments=None, dialect=dialect)
            if command.has_option("c") and not command.takes_input_as_arguments:
                given = command.arguments[len(_shell_options(command)) + 1 :]
                scope.variables["0"] = given[0] if given else Word(UNKNOWN)
                scope.arguments = given[1:]
        self._read_in_place_of(command, script, scope)
        return True

    def _read_in_place_of(self, command: Command, nodes: list[Node], scope: _Scope) -> None:
        if command.redirects:
            self.commands.append(replace(command, words=()))
        self.block(nodes, scope, replace(command, words=(), redirects=()))

    def _read_scripts_of_find(self, find: Command, scope: _Scope) -> None:
        """Read each `-exec sh -c …`, with `{}` standing for what the same `find` would list."""
        words = tuple(word for word in find.words if word != "-print")
        for start in (at for at, word in enumerate(words) if word == "-exec"):
            program = tuple(itertools.takewhile(lambda word: word not in (";", "+"), words[start + 1 :]))
            listing = (*words[:start], Word("-print0"), *words[start + len(program) + 2 :])
            found = Word(UNKNOWN, sources=(replace(find, words=listing, redirects=()),))
            filled = tuple(found if word == "{}" else _with_found_variable(word) for word in program)
            inside = scope.subshell()
            inside.variables[_FOUND] = found
            self._read_script(unwrap(replace(find, words=filled, redirects=())), inside)

    def _inner_script(self, command: Command, dialect: Dialect) -> list[Node] | None:
        text: str | None = None
        if command.name == "eval":
            text = " ".join(command.arguments)
        elif command.name in _SHELLS and "-n" not in _shell_options(command):  # -n only checks the syntax.
            operands = command.operands(_SHELL_OPTIONS_WITH_VALUE)
            if command.has_option("c") and operands:
                text = operands[0]
            elif not operands:
                source = command.piped_from
                text = command.input_text or (self._surroundings.output_of(source) if source else None)
        self._inner_scripts += bool(text)
        return statements(str(text), dialect.is_zsh) if text and self._inner_scripts <= _MOST_INNER_SCRIPTS else None

    def _assign(self, assignments: list[Node], scope: _Scope) -> None:
        for each in assignments:
            if "Name" not in each or each.get("Naked"):
                continue
            name, expander = each["Name"]["Value"], self._expander(scope)
            value = expander.text(each.get("Value"))
            is_plain = each.keys().isdisjoint(("Array", "Append", "Index"))
            scope.variables[name] = value if is_plain else Word(UNKNOWN)
            earlier = scope.arrays.pop(name, (Word(UNKNOWN),))
            if "Array" in each:
                elements = (element.get("Value", {}) for element in each["Array"].get("Elems", ()))
                words = tuple(word for element in elements for word in expander.words(element))
                scope.arrays[name] = (*earlier, *words) if each.get("Append") else words

    def _redirect(self, node: Node, scope: _Scope) -> Redirect:
        expander = self._expander(scope)
        if node["Op"] not in ("<<", "<<-"):
            target = expander.text(node["Word"])
            is_to_a_file = node["Op"] == ">&" and target.known and not _DESCRIPTOR.fullmatch(target)
            return Redirect("&>" if is_to_a_file else node["Op"], target)
        expander.text(node.get("Hdoc"))  # For the commands in any `$(…)`.
        return Redirect(node["Op"], Word(node.get("Text", "")))

    def _expander(self, scope: _Scope) -> Expander:
        folder = Word(scope.cwd if scope.cwd and posixpath.isabs(scope.cwd) else UNKNOWN)

        def substitute(nodes: list[Node]) -> Word:
            if self._statements > _MOST_STATEMENTS:
                return Word(UNKNOWN)
            first = len(self.commands)
            self.block(nodes, scope.subshell(), replace(_BARE, is_piped=True, is_in_script=self._is_in_script))
            inside = tuple(self.commands[first:])
            printing = [each for each in inside if each.name != "cd" and each not in self._substituted]
            output = self._surroundings.output_of(printing[0]) if len(printing) == 1 else None
            if output is None:
                return Word(UNKNOWN, sources=inside)
            self._substituted.update(inside)
            return Word(output.rstrip("\n"), sources=inside)

        # A wildcard may stand for any number of arguments, so the places from there on are unknown.
        placed = itertools.takewhile(lambda word: not word.pattern, scope.arguments or ())
        numbered = {str(number): word for number, word in enumerate(placed, start=1)}
        if scope.arguments is not None and len(numbered) == len(scope.arguments):
            numbered.setdefault(str(len(numbered) + 1), Word(""))
        variables = scope.variables | numbered | {"PWD": folder}
        return Expander(variables, substitute, scope.arguments, scope.arrays, scope.dialect)


def _possible_branches(clause: Node, expander: Expander) -> list[Node]:
    """Those of a `case` that may run: the first that matches, or all of them if that cannot be told."""
    subject, branches = expander.text(clause["Word"]), clause.get("Items", [])
    patterns = [[word for each in branch["Patterns"] for word in expander.words(each)] for branch in branches]
    is_plain = all(word.known and "[" not in word for words in patterns for word in words)
    if not (subject.known and is_plain and all(branch["Op"] == ";;" for branch in branches)):
        return list(branches)
    for branch, words in zip(branches, patterns, strict=True):
        if any(fnmatch.fnmatchcase(subject, word.pattern) if word.pattern else subject == word for word in words):
            return [branch]
    return []


def _is_exit(statement: Node) -> bool:
    match statement:
        case {"Cmd": {"Type": "CallExpr", "Args": [{"Parts": [{"Type": "Lit", "Value": "exit"}]}, *_]}}:
            return not statement.get("Background")
    return False


def _shell_options(shell: Command) -> tuple[Word, ...]:
    """A shell's arguments that come before its script."""
    operands = shell.operands(_SHELL_OPTIONS_WITH_VALUE)
    return shell.arguments[: shell.arguments.index(operands[0])] if operands else shell.arguments


def _with_found_variable(word: Word) -> Word:
    return Word(word.replace("{}", f"${{{_FOUND}}}")) if "{}" in word else word


def _apply_builtin(command: Command, scope: _Scope) -> None:
    scope.dialect = scope.dialect.after(command)
    if command.name == "popd" or command.words == ("cd", "-"):
        scope.cwd = scope.earlier_folders.pop() if scope.earlier_folders else None
    elif command.name in ("cd", "pushd"):
        scope.earlier_folders.append(scope.cwd)
        target = next(iter(command.operands()), scope.variables.get("HOME", Word(UNKNOWN)))
        scope.cwd = folder_after(scope.cwd, target) if len(target) + len(scope.cwd or "") < LONGEST_PATH else None
    elif command.name == "shift" or (command.name == "set" and command.operands(_SHELL_OPTIONS_WITH_VALUE)):
        scope.arguments = None
    elif command.name == "read":
        scope.variables |= dict.fromkeys(command.operands(), Word(UNKNOWN, sources=(command,)))


def _turns_of_loop(items: list[Word], cwd: str | None) -> list[Word]:
    """The variable's value in each. In a long loop, one last turn stands for all the rest, as in `while read`."""
    turns, rest = items[:_MOST_TURNS], items[_MOST_TURNS:]
    if rest:
        turns.append(Word(UNKNOWN, sources=(Command((Word("echo"), *rest), cwd),)))
    return turns or [Word(UNKNOWN)]
