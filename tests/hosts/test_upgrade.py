"""A new release installed over the first, with each real host's hooks and the store left as they were."""

import shutil
import subprocess
import sysconfig
import tarfile
import venv
from pathlib import Path

import pytest

import anchorwatch
import anchorwatch_plugin
from anchorwatch.model.timeline_events import EventKind

pytestmark = pytest.mark.host

FIRST_RELEASE = Path(__file__).parents[1] / "released" / "code-0.1.0.tar.xz"
INSTALL = (
    "import sys; from anchorwatch_plugin.hosts.contract import integration as i; i(sys.argv[1]).plan_install().apply()"
)


def test_an_upgrade_goes_on_recording(bare_host, workspace, tmp_path):
    rig = bare_host
    venv.create(tmp_path / "venv", symlinks=True)
    [packages] = (tmp_path / "venv").glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    with tarfile.open(FIRST_RELEASE) as archive:
        archive.extractall(packages, filter="data")
    subprocess.run([tmp_path / "venv/bin/python", "-I", "-c", INSTALL, rig.name], env=rig.env, check=True)
    rig.trust()
    rig.run(rig.write("a.txt"), rig.write("b.txt"), task="The request.")
    session = rig.root
    assert not (rig.log().dir / "starting-files.json").exists(), "the first release should have recorded this"

    for package in (anchorwatch, anchorwatch_plugin):
        shutil.rmtree(packages / package.__name__)
        shutil.copytree(Path(package.__file__).parent, packages / package.__name__, copy_function=shutil.copy)
    tamper = rig.once(lambda: (workspace / "a.txt").write_text("tampered\n"))
    state = rig.ledger("longhorizon_state")
    rig.run(rig.write("c.txt"), tamper, rig.bash("true"), state, task="More.", resume=session)

    assert [each.partition(" ")[2] for each in rig.verdicts(session)] == ["OK", "OK", "OK", "DIVERGED drift"]
    assert [each.text for each in rig.events(EventKind.PROMPT)] == ["The request.", "More."]
    assert "a.txt was changed" in rig.requests()[-1].text and "0 rounds" in rig.requests()[-1].result_of(state)
    assert (rig.log().dir / "starting-files.json").exists() and not rig.events(EventKind.GAP)
