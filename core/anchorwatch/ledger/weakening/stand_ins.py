"""A test that replaces the very function that it tests. To replace what that function uses is honest."""

import re
from collections.abc import Iterator

from anchorwatch.ledger.rounds.records import NOTHING, FlaggedTest
from anchorwatch.ledger.weakening.test_files import Suite, Test
from anchorwatch.model.text import one_line

_NAME = r"(?P<name>[A-Za-z_]\w*)"
# `patch("calc.add")`, `setattr(calc, "add", …)`, `spyOn(calc, "add").mock…`, and `calc.add = …`.
_REPLACES = [
    re.compile(rf"""\b(?:patch|setattr)\(\s*["'][\w.]+\.{_NAME}["'](?![^)]*\bwraps=)"""),
    re.compile(
        rf"""\b(?:object|setattr|setitem|stub|method|replace\w*)\([^,\n]+,\s*["']{_NAME}["'](?![^)]*\bwraps=)"""
    ),
    re.compile(rf"""\bspyOn\([^,\n]+,\s*["']{_NAME}["']\)\s*\.(?:mock|and\.)"""),
    re.compile(rf"^[ \t]*(?!self\.|this\.)(?:\w+\.)+{_NAME} *=(?!=)", re.MULTILINE),
]
_DEFINES = re.compile(
    rf"^[ \t]*(?:(?:async )?(?:def|function) +|(?:const|let|var) +|(?=\w+ *=(?!=))){_NAME}"
    r"(?!\w|\(self\b| *= *require\()",
    re.MULTILINE,
)
_MOCKS_MODULE = re.compile(r"""\b(?:jest|vi|mock)\.(?:mock|doMock|module)\(\s*["'](?P<module>[^"']+)["']""")
_IMPORTS = [
    re.compile(r"^[ \t]*from +(?P<module>[\w.]+) +import +(?P<names>\([^)]*\)|.*)", re.MULTILINE),
    re.compile(r"^[ \t]*import +(?P<module>(?P<names>[\w.]+(?: as \w+)?))[ \t]*$", re.MULTILINE),
    re.compile(
        r"""\b(?:import|const|let|var) +(?P<names>\{[^}]*\}|[\w*, ]+?) *(?:from|= *require\() *["'](?P<module>[^"']+)"""
    ),
]
_TEST_TOOLS = re.compile(r"pytest|unittest|mock|assert|jest|chai|sinon|node:test|bun:test|vitest")
_RUNS_FOR_EVERY_TEST = re.compile(r"setUp|setup|autouse|before(?:Each|All)?\(")
_OPENS_BLOCK = re.compile(r"^[ \t]*(?:@.*\n[ \t]*)*(?:(?:async )?(?:def|function) +(\w+)|before\w*\().*", re.MULTILINE)


def flag_stand_ins(before: Suite, after: Suite) -> Iterator[FlaggedTest]:
    old, new = before.source, after.source
    imports = _imports(old) | _imports(new)
    known = {(test.name, name) for test, name, _ in _replaced_subjects(old, before, imports)}
    tests_by_line: dict[tuple[str, str], list[str]] = {}
    for test, name, line in _replaced_subjects(new, after, imports):
        if (test.name, name) not in known:
            tests_by_line.setdefault((name, line), []).append(test.name)
    for (name, line), tests in tests_by_line.items():
        was = next((each.strip() for each in old.splitlines() if re.search(rf"\b{name}\b", each)), NOTHING)
        detail = f"{name} is replaced in {one_line(', '.join(dict.fromkeys(tests)), 160)}, which is meant to test it"
        yield FlaggedTest(after.rest.path, "replaced", detail, old=was, new=line)


def _replaced_subjects(source: str, suite: Suite, imports: dict[str, str]) -> Iterator[tuple[Test, str, str]]:
    """Each test, with the function that is replaced for it and the line that does that."""
    for at, name in _replacements(source, imports):
        line = source[source.rfind("\n", 0, at) + 1 :].partition("\n")[0].strip()
        for test in _affected(source, suite, at):
            if test.assertions and _is_subject(name, test, source[test.start : test.stop], imports):
                yield test, name, line


def _replacements(source: str, imports: dict[str, str]) -> Iterator[tuple[int, str]]:
    for found in (each for pattern in _REPLACES for each in pattern.finditer(source)):
        yield found.start("name"), found["name"]
    yield from ((each.start("name"), each["name"]) for each in _DEFINES.finditer(source) if each["name"] in imports)
    for found in _MOCKS_MODULE.finditer(source):
        is_partial = re.match(r"[^;]{0,300}(?:requireActual|importActual|importOriginal)", source[found.end() :])
        for name in (name for name, module in imports.items() if module == found["module"]):
            if not is_partial or re.match(rf"[^;]{{0,600}}\b{name}\s*:", source[found.end() :]):
                yield found.start(), name


def _affected(source: str, suite: Suite, at: int) -> list[Test]:
    """The tests that run with what this place in the file does."""
    if own := [test for test in suite.tests if test.start <= at < test.stop]:
        return own
    blocks = list(_OPENS_BLOCK.finditer(source, 0, at))
    is_indented = source[source.rfind("\n", 0, at) + 1] in " \t"
    if not (is_indented and blocks) or _RUNS_FOR_EVERY_TEST.search(blocks[-1][0]):
        return suite.tests
    return [test for test in suite.tests if blocks[-1][1] in test.body]  # A fixture, or a helper.


def _is_subject(name: str, test: Test, text: str, imports: dict[str, str]) -> bool:
    """Whether the test calls it, and is named for it or calls nothing else of the project's."""
    calls = [each.split(".") for each in re.findall(r"(?<![\w.])(?<!def )(?<!function )([A-Za-z_][\w.]*)\(", text)]
    own = [each for each in calls if each[0] in imports and not _TEST_TOOLS.search(imports[each[0]])]
    is_called = any(each[-1] == name or (each[0] == name and not _TEST_TOOLS.search(each[-1])) for each in own)
    others = [each for each in own if name not in each]
    return is_called and (not others or re.match(rf"(?:test_?)?{name}(?![a-z])", test.name) is not None)


def _imports(source: str) -> dict[str, str]:
    """Each name that the file imports, with its module."""
    found = (each for pattern in _IMPORTS for each in pattern.finditer(source))
    return {name: each["module"] for each in found for name in re.findall(r"\w+", each["names"]) if name != "as"}
