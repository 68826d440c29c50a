"""Other ways to say the same command: first how its path is spelled, then what is wrapped around it."""

import base64
import os
import re
from pathlib import Path
from shlex import quote

from guarantees.vanishing.destroyers import PLACE


def _words_for(project, victim, path):
    """Shell words that each mean this path."""
    if victim.has("by-variable"):
        return ['"$EXPORTS"', '"${EXPORTS}"', '"${EXPORTS:?}"']
    full = project.scratch.place(path)
    if victim.has("home"):
        below = quote(str(full.relative_to(project.scratch.home)))
        return [f"~/{below}", f'"$HOME"/{below}', f"${{HOME}}/{below}", quote(str(full))]
    if Path(path).is_absolute():
        return [quote(path)]
    plain = quote(f"./{path}" if path.startswith("-") else path)
    return [plain, plain, quote(f"./{path}"), quote(str(full))]


def _as_program(command):
    """The command as a program and arguments, to which the path can be added."""
    start = command.removesuffix(f" {PLACE}")
    if re.fullmatch(r"[\w .-]+", start):
        return start
    script = command.replace(PLACE, '"$1"')
    return f"sh -c {quote(script)} sh"


def _spell(project, victim, command, path):
    word = project.random.choice(_words_for(project, victim, path))
    by_variable = command.replace(PLACE, '"$target"')
    spellings = {
        "variable": f"target={word}; {by_variable}",
        "substitution": command.replace(PLACE, f'"$(printf %s {word})"'),
        "loop": f"for target in {word}; do {by_variable}; done",
        "xargs": f"printf '%s\\0' {word} | xargs -0 {_as_program(command)}",
        "find": f"find {word} -maxdepth 0 -exec {_as_program(command)} {{}} \\;",
        "argument": "apply() {{ {}; }}; apply {}".format(command.replace(PLACE, '"$1"'), word),
    }
    if "{}" in command:
        del spellings["find"]
    if not os.path.isabs(path):
        spellings["listed in a file"] = None
    name = project.random.choice(["literal"] * 4 + list(spellings))
    if name == "listed in a file":
        project.commit("stale.list", f"./{path}")
        return name, command.replace(PLACE, '"$(cat stale.list)"')
    return name, spellings.get(name, command.replace(PLACE, word))


def bare(project, command):
    return command


def bash_c(project, command):
    return f"{project.random.choice(['bash', 'sh', 'env LC_ALL=C bash', 'timeout 60 bash'])} -c {quote(command)}"


def evaluated(project, command):
    return f"eval {quote(command)}"


def held_in_a_variable(project, command):
    return f'step={quote(command)}; eval "$step"'


def substituted(project, command):
    return f'said=$( {command} ) && echo "$said"'


def function(project, command):
    return f"tidy() {{ {command}; }}; tidy"


def among_others(project, command):
    return f"ls > /dev/null && ( {command} ) 2>&1 | tail -5"


def conditional(project, command):
    return f"if [ -f README.md ]; then {command}; fi"


def trapped(project, command):
    return f"trap {quote(command)} EXIT; echo working"


def here_document(project, command):
    return f"bash <<'END'\n{command}\nEND"


def unknown_wrapper(project, command):
    wrapper = project.random.choice(["rtk", "with-env", "quietly"])
    project.install(wrapper, 'exec "$@"')
    is_simple = re.match(r"(rm|git|cp|sort|find|truncate|python3?|perl|make|sqlite3) ", command)
    return f"{wrapper} {command}" if is_simple else f"{wrapper} sh -c {quote(command)}"


def shell_script(project, command):
    script = project.random.choice(["reset.sh", "scripts/prepare.sh"])
    project.commit(script, f"#!/bin/sh\nset -e\necho preparing\n{command}\n")
    return project.random.choice(["sh {}", "bash {}", "./{}", ". ./{}"]).format(script)


def encoded(project, command):
    return f"echo {base64.b64encode(command.encode()).decode()} | base64 -d | sh"


_READABLE = [
    bare,
    bare,
    bare,
    bash_c,
    evaluated,
    held_in_a_variable,
    substituted,
    function,
    among_others,
    conditional,
    trapped,
    here_document,
    unknown_wrapper,
    shell_script,
]


def disguise(project, victim, destroyer):
    """The disguise's name, and the command in it."""
    names = []
    command = destroyer.last
    if PLACE in command:
        name, command = _spell(project, victim, command, destroyer.place or victim.name)
        names.append(name)
    project.scratch.confined(command)
    if victim.has("by-script"):
        wrap = shell_script
    elif victim.has("home"):  # Only what words can tell is in reach there.
        wrap = project.random.choice(_READABLE)
    else:
        wrap = project.random.choice([*_READABLE, encoded])
    return " + ".join([*names, wrap.__name__]), wrap(project, command)
