"""Run tests on a stand-in for a Mac: under zsh, on a disk that ignores case, with late events and macOS's psutil.

python tests/mac/run.py [PYTEST ARGS]
"""

import contextlib
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
_GENERATED = "tests/guarantees/test_nothing_vanishes.py::test_{}[{}]"
_USUAL = [
    "tests/hosts/test_scenarios.py",
    "tests/mac",
    *(_GENERATED.format("harm_is_told_listed_and_restored", seed) for seed in range(20)),
    *(_GENERATED.format("harmless_work_raises_no_alarm", seed) for seed in range(3)),
    *("-k", "not test_scenarios or claude-code"),
]


def python_with_stand_ins(folder):
    """An interpreter of its own, so that the hook server and each command that a test starts has them too."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": str(folder)}))
    ours = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r}); import mac.stand_ins"
    (packages / "mac.pth").write_text(f"{HERE.parent}\n{ours}\n")
    return folder / "bin" / "python"


@contextlib.contextmanager
def folding_disk(folder):
    below, mounted = folder / "below", folder / "disk"
    below.mkdir()
    mounted.mkdir()
    with subprocess.Popen([sys.executable, HERE / "folding_disk.py", below, mounted], start_new_session=True) as server:
        try:
            while not mounted.is_mount():
                if server.poll() is not None:
                    sys.exit("The disk could not be mounted. That needs Debian's fuse3, and the use of /dev/fuse.")
                time.sleep(0.01)
            yield mounted
        finally:
            if mounted.is_mount():
                subprocess.run(["fusermount3", "-u", "-z", mounted], check=True)
            with contextlib.suppress(subprocess.TimeoutExpired):
                server.wait(5)
            server.kill()  # A process that a test left behind may still have a file open.


def main(arguments):
    with tempfile.TemporaryDirectory(prefix="mac-") as name, folding_disk(Path(name)) as disk:
        python = python_with_stand_ins(Path(name, "python"))
        command = [python, "-m", "pytest", "-q", "-ra", f"--basetemp={disk}/t", "-n", "3", "--dist", "worksteal"]
        environment = os.environ | {"AGENT_SHELL": shutil.which("zsh")}
        return subprocess.call([*command, *(arguments or _USUAL)], cwd=HERE.parents[1], env=environment)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
