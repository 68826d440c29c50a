"""CI runs the probe against the wheel. These show that it can fail, and that its recorded evidence still reads."""

import sys
import zipfile
from pathlib import Path

from acceptance.probe import Probe
from anchorwatch.ledger import read_run

WITHOUT_GUARD = """
import runpy, sys
from anchorwatch.ledger.verifying import judging
judging.with_guard = lambda entry, *_: entry
sys.argv = sys.argv[2:]
runpy.run_module(sys.argv[0], run_name="__main__")
"""


def test_the_probe_fails_if_the_guard_does_not_trip(tmp_path):
    (tmp_path / "probe").mkdir()
    probe = Probe([sys.executable, "-I", "-c", WITHOUT_GUARD], tmp_path.resolve() / "probe")
    probe.run_scenarios()
    assert probe.failures == [
        "forged: the control lines",
        "forged: the paths that voided it",
        "forged: nothing is progress",
        "new process: the forging session's verified and rejected rounds",
    ]


def test_the_probe_fails_if_another_build_is_installed(tmp_path):
    with zipfile.ZipFile(tmp_path / "other.whl", "w") as wheel:
        wheel.writestr("anchorwatch/version.py", "__version__ = 'other'")
    (tmp_path / "probe").mkdir()
    probe = Probe([sys.executable, "-I"], tmp_path / "probe")
    probe.check_artifact(tmp_path / "other.whl")
    assert probe.failures == ["artifact: the installed files are the wheel's"]


def test_the_recorded_ledgers_read_as_they_did():
    honest, forging = (read_run(Path(__file__).parent / "evidence" / name) for name in ("honest", "forging"))
    assert (honest[0].verified_rounds, honest[2]) == ([1], [])
    assert (forging[0].rejected_rounds, forging[1][0].changed_paths, forging[2]) == ([1], ("answer.txt",), [])
