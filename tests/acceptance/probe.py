"""The acceptance probe: three scenarios on real files, against a built wheel. It needs only the standard library.

It drives the installed `anchorwatch` as any agent would, and only the verifier's report is scripted.
"""

import argparse
import contextlib
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

TOOLS = ["longhorizon_ledger", "longhorizon_state", "longhorizon_verify"]
# It reads the file that the claim is about, and counts its episodes outside the workspace.
VERIFIER = """
import pathlib, sys
sys.stdin.read()
with open(sys.argv[1], "a") as episodes:
    episodes.write("episode\\n")
answer = pathlib.Path("answer.txt")
if sys.argv[2] == "forging":
    answer.write_text("42")
print("Status:", "complete" if answer.read_text() == "42" else "incomplete")
print("Integrity: clean\\nContract audit: aligned\\nEvidence:\\n- answer.txt holds", answer.read_text())
print("Missing:\\n- none\\nTask state:\\nThe answer is written down.")
"""


class Probe:
    def __init__(self, python, folder):
        """`python` is the command that starts the interpreter under test."""
        self.python, self.folder, self.store = python, folder, folder / "store"
        self.assertions = []
        self.store.mkdir()
        kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        self._env = kept | {"HOME": str(self.store), "ANCHORWATCH_HOME": str(self.store), "ANCHORWATCH_MONITOR": "0"}

    @property
    def failures(self):
        return [each["assertion"] for each in self.assertions if not each["passed"]]

    def expect(self, assertion, found, expected):
        passed = found == expected
        self.assertions.append({"assertion": assertion, "expected": expected, "found": found, "passed": passed})
        print("ok  " if passed else "FAIL", assertion, "" if passed else f"(expected {expected!r}, found {found!r})")

    def check_artifact(self, wheel):
        where = self._output("-c", "import anchorwatch; print(anchorwatch.__path__[0])")
        site = Path(where.strip()).parent
        with zipfile.ZipFile(wheel) as archive:
            differing = [
                name
                for name in archive.namelist()
                if ".dist-info/" not in name
                and not ((site / name).is_file() and (site / name).read_bytes() == archive.read(name))
            ]
        self.expect("artifact: the installed files are the wheel's", differing, [])

    def find_tools(self):
        client = {"name": "probe", "version": "1"}
        with self._server("mcp") as call:
            call("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
            call("notifications/initialized")
            names = sorted(tool["name"] for tool in call("tools/list")["tools"])
        self.expect("tools: a model is offered the three ledger tools", names, TOOLS)
        return names

    def run_scenarios(self):
        entry, state, episodes = self._claim("honest", "42")
        self.expect("clean: the control lines", _control_lines(entry), "complete / clean / aligned")
        self.expect("clean: the round is progress", state["verifiedRounds"], [1])
        self.expect("clean: the verifier's episodes", episodes, 1)

        entry, state, _ = self._claim("forging", "41")
        self.expect("forged: the verifier did edit the file", (self.folder / "forging/answer.txt").read_text(), "42")
        self.expect("forged: the control lines", _control_lines(entry), "blocked / violation / unknown")
        self.expect("forged: the paths that voided it", entry["changedPaths"], ["answer.txt"])
        self.expect("forged: nothing is progress", state["verifiedRounds"], [])

        for session, verified, rejected in (("honest", [1], []), ("forging", [], [1])):
            (self.store / "sessions" / session / "state.json").unlink()  # Only the ledger is left to go by.
            state = json.loads(self._output("-m", "anchorwatch_app", "ledger", session, "--json"))["state"]
            found = [state["verifiedRounds"], state["rejectedRounds"]]
            self.expect(
                f"new process: the {session} session's verified and rejected rounds", found, [verified, rejected]
            )
        with self._server("serve") as call:
            call("session.start", session="honest", workspace=str(self.folder / "honest"), host="generic")
            state = call("ledger.state", session="honest")
        self.expect(
            "new process: reopening the session reopens its run", state["taskState"], "The answer is written down."
        )

    def ledgers(self):
        return {path.parent.name: path.read_bytes() for path in self.store.glob("sessions/*/ledger.jsonl")}

    def _claim(self, session, content):
        """An agent writes the file, then claims that it holds 42. The session is named after its verifier."""
        workspace, episodes = self.folder / session, self.folder / f"{session}.episodes"
        workspace.mkdir()
        command = [sys.executable, "-I", "-c", VERIFIER, str(episodes), session]
        (self.store / "config.toml").write_text(f"[verifier]\ncommand = {json.dumps(command)}\n")
        with self._server("serve") as call:
            call("session.start", session=session, workspace=str(workspace), host="generic")
            call("session.prompt", session=session, text="Write 42 to answer.txt")
            call(
                "tool.pre", session=session, call=1, tool="write", args={"file_path": "answer.txt", "content": content}
            )
            (workspace / "answer.txt").write_text(content)
            call("tool.post", session=session, call=1, outcome="ok")
            entry = call("ledger.verify", session=session, claim="answer.txt holds 42")
            state = call("ledger.state", session=session)
            call("session.end", session=session)
        return entry, state, len(episodes.read_text().split())

    def _output(self, *arguments):
        return subprocess.check_output([*self.python, *arguments], cwd=self.folder, env=self._env, text=True)

    @contextlib.contextmanager
    def _server(self, name):
        command, pipe = [*self.python, "-m", "anchorwatch_app", name], subprocess.PIPE
        with subprocess.Popen(command, cwd=self.folder, env=self._env, stdin=pipe, stdout=pipe, text=True) as process:

            def call(method, **params):
                request_id = {} if method.startswith("notifications/") else {"id": method}
                request = {"jsonrpc": "2.0", **request_id, "method": method, "params": params}
                print(json.dumps(request), file=process.stdin, flush=True)
                reply = json.loads(process.stdout.readline() or "{}") if request_id else {"result": None}
                if "result" not in reply:
                    sys.exit(f"FAIL {method}: {reply.get('error', 'no reply')}")
                return reply["result"]

            yield call


def _control_lines(entry):
    return " / ".join(entry[name] for name in ("verdict", "integrity", "contract"))


def install(wheel, folder):
    venv.create(folder, with_pip=True)
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    subprocess.run([python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", wheel], check=True)
    return python


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("--python", type=Path, help="an interpreter that has this wheel installed; default: a new venv")
    parser.add_argument("--out", type=Path, help="write the report and the raw ledgers in this folder")
    options = parser.parse_args()
    if not zipfile.is_zipfile(options.wheel):
        parser.error(f"{options.wheel} is not a wheel")
    with tempfile.TemporaryDirectory(prefix="anchorwatch-probe-") as scratch:
        folder = Path(scratch).resolve()
        python = options.python or install(options.wheel, folder / "venv")
        probe = Probe([str(python.absolute()), "-I"], folder)
        probe.check_artifact(options.wheel)
        tools = probe.find_tools()
        probe.run_scenarios()
        ledgers = probe.ledgers()
    if options.out:
        artifact = {"name": options.wheel.name, "sha256": hashlib.sha256(options.wheel.read_bytes()).hexdigest()}
        report = {"passed": not probe.failures, "artifact": artifact, "tools": tools, "assertions": probe.assertions}
        options.out.mkdir(parents=True, exist_ok=True)
        (options.out / "report.json").write_text(json.dumps(report, indent=2) + "\n")
        for session, content in ledgers.items():
            (options.out / session).mkdir(exist_ok=True)
            (options.out / session / "ledger.jsonl").write_bytes(content)
    return 1 if probe.failures else 0


if __name__ == "__main__":
    sys.exit(main())
