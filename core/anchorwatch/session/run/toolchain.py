"""The variables by which a night finds its tools, so that it can be carried on and landed from another terminal."""

import os
from collections.abc import Mapping

from anchorwatch.model.secrets import mask

_PLACES = ("HOME", "PWD", "OLDPWD")


def toolchain_in(env: Mapping[str, str]) -> dict[str, str]:
    """Search paths, and the homes of what is on PATH, such as VIRTUAL_ENV and JAVA_HOME. Others may be secrets."""
    homes = {os.path.dirname(each.rstrip(os.sep)) for each in os.get_exec_path(env)} - {""}
    return {
        name: value
        for name, value in env.items()
        if (name.endswith("PATH") or (value in homes and name not in _PLACES)) and mask(value) == value
    }


def environment_with(toolchain: Mapping[str, str]) -> dict[str, str]:
    """This process's own. What its PATH has besides comes last, since a program may have been installed meanwhile."""
    env = {**os.environ, **toolchain}
    return env | {"PATH": os.pathsep.join(dict.fromkeys((*os.get_exec_path(env), *os.get_exec_path())))}
