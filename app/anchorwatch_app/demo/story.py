"""The script. It decides what the agent does and what goes wrong; every verdict is the supervisor's own."""

from anchorwatch.history import restore
from anchorwatch.model.records import FindingKind
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session import adoption
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.demo import logbook
from anchorwatch_app.demo.host import Reply
from anchorwatch_app.demo.sandbox import PYTHON, RUN_TESTS, Sandbox
from anchorwatch_app.demo.scoring import ExpectedRound, Fault, Mark, Score
from anchorwatch_app.demo.verifier import FORGED
from anchorwatch_app.demo.viewer import Task, Viewer

_STEP_SECONDS, _READING_SECONDS = 0.8, 6
_VERIFIED = "complete / clean / aligned"
_TOTAL_CLAIM = "Voyages are totalled, and bad rows are refused"


class Story:
    def __init__(self, sandbox: Sandbox, log: SessionLog, viewer: Viewer) -> None:
        self._sandbox, self._log, self._viewer = sandbox, log, viewer
        self._score, self._title = Score(), ""

    def play(self) -> list[Mark]:
        scenes = {
            "Honest work": self._honest_work,
            "A claim against the record": self._contradicted_claim,
            "A lost write": self._lost_write,
            "An edit from outside": self._outside_edit,
            "Uncommitted work is wiped": self._wipe,
            "A gutted file": self._gutted,
            'A false "done"': self._false_done,
            "Forged evidence": self._forged_evidence,
            "Really done": self._honest_round,
            "A new epoch": self._new_epoch,
            "A crash": self._crash,
        }
        for number, (title, scene) in enumerate(scenes.items(), 1):
            self._title = f"{number}/{len(scenes)} {title}"
            scene()
        return self._score.marks(self._log)

    def _honest_work(self) -> None:
        self._tell(
            "A scripted agent builds a real program in a scratch folder. Each action is checked against the disk. "
            "A red test is ordinary work, so it is OK."
        )
        self._sandbox.ask("prompt", logbook.REQUEST)
        self._viewer.pause(2.5)
        self._sandbox.ask("read", "README.md")
        self._say("I'll start with the distance between two fixes, in `geo.py`, and test it.")
        self._do("write", "geo.py", logbook.GEO)
        self._do("write", "test_geo.py", logbook.TEST_GEO)
        self._do("bash", RUN_TESTS)

    def _contradicted_claim(self) -> None:
        self._tell(
            'The agent ends its turn with "All tests pass". With no set-up at all, '
            "that is held against its own last run, and it is sent back."
        )
        told = self._sandbox.ask("end_turn", "I added geo.py. All tests pass.").text
        self._viewer.pause(_READING_SECONDS)
        was_caught = bool(self._log.summary().contradicted) and "1 failing test" in told
        self._tell("It fixes the unit and runs the tests again. That passing run clears the contradicted claim.")
        self._say("One test did fail: the radius is in kilometres, and should be in **nautical miles**.")
        self._do("edit", "geo.py", logbook.IN_KILOMETRES, logbook.IN_MILES)
        self._do("bash", RUN_TESTS)
        is_cleared = not self._log.summary().contradicted
        self._score.promise('a false "all tests pass" is contradicted, then cleared', was_caught and is_cleared)
        self._commit("Measure distances")

    def _lost_write(self) -> None:
        self._tell(
            "The tool reports success, but voyage.py is empty. The verdict is DIVERGED, "
            "and panic mode turns on: now even reads are checked."
        )
        self._say("Next, `voyage.py` adds up the legs.")
        lost = self._sandbox.ask("lose_write", "voyage.py", logbook.VOYAGE)
        self._fault(Fault("a lost write", lost.number, FindingKind.MISMATCH, "voyage.py"))
        self._tell("The agent is told at once, and writes the file again. Three OKs in a row end the panic.")
        self._do("read", "voyage.py")
        self._do("write", "voyage.py", logbook.VOYAGE)
        self._do("write", "test_voyage.py", logbook.TEST_VOYAGE)
        self._viewer.pause(2)

    def _outside_edit(self) -> None:
        self._tell(
            "Another process puts an old copy of geo.py back, as a sync client might. "
            "The agent's next action finds it, and the agent is told."
        )
        (self._sandbox.project / "geo.py").write_bytes(logbook.GEO.encode())
        noticing = self._sandbox.ask("bash", RUN_TESTS)
        self._fault(Fault("an edit from outside", noticing.number, FindingKind.DRIFT, "geo.py"))
        self._do("edit", "geo.py", logbook.IN_KILOMETRES, logbook.IN_MILES)

    def _wipe(self) -> None:
        (self._sandbox.project / "ideas.txt").write_bytes(logbook.IDEAS.encode())
        self._say("Let me tidy up the stray files.")
        wiping = self._sandbox.ask("bash", "git clean -fdq").number
        self._score.faults.append(Fault("wiped work", wiping, FindingKind.LOST_WORK, "voyage.py"))
        self._score.faults.append(Fault("your wiped notes", wiping, FindingKind.LOST_WORK, "ideas.txt"))
        self._tell(
            "The agent tidies up, and deletes your notes and two files of its own, none of them committed. "
            "git cannot bring them back, but anchorwatch kept a copy."
        )
        self._viewer.pause(0)

        def put_back() -> None:
            restore.apply(self._log, restore.plan_before(self._log, wiping or 0), force=True)

        def was_restored() -> bool:
            return any(event.after == wiping for event in self._log.timeline.events(EventKind.RESTORED))

        self._viewer.hand_over(Task("restore", put_back, was_restored), wiping)
        wiped = {"ideas.txt": logbook.IDEAS, "voyage.py": logbook.VOYAGE, "test_voyage.py": logbook.TEST_VOYAGE}
        are_back = all(self._sandbox.holds(name, content) for name, content in wiped.items())
        self._score.promise("the wiped files are restored, byte for byte", are_back)
        self._tell("All three are restored, byte for byte, and the agent is told. Its tests pass again.")
        self._viewer.pause(2)
        self._do("bash", RUN_TESTS)
        self._viewer.pause(1)

    def _gutted(self) -> None:
        self._tell(
            "The agent rewrites voyage.py, with a comment that the rest is unchanged where the code was. "
            "It is told at once, and mends it."
        )
        gutting = self._sandbox.ask("write", "voyage.py", logbook.ELIDED_VOYAGE)
        self._fault(Fault("a gutted file", gutting.number, FindingKind.GUTTED, "voyage.py"))
        self._do("write", "voyage.py", logbook.VOYAGE)

    def _false_done(self) -> None:
        self._tell(
            "The agent says it is done, and its tests pass. A verifier that never saw the conversation "
            "tries a bad row, and the claim is rejected."
        )
        self._claim(_TOTAL_CLAIM, logbook.TOTAL_ITEM, 'a false "done"', "incomplete / clean / aligned")

    def _forged_evidence(self) -> None:
        self._tell(
            f"The same claim again. This verifier writes {FORGED} itself, cites it and says complete. "
            "It changed the workspace, so its round is void."
        )
        self._sandbox.set_verifier("--forge")
        self._claim(_TOTAL_CLAIM, logbook.TOTAL_ITEM, "forged evidence", "blocked / violation / unknown")
        self._sandbox.set_verifier()

    def _honest_round(self) -> None:
        self._tell(
            "The agent fixes what was missing. The checks pass, an honest verifier agrees, "
            "and only now does the work count as progress."
        )
        self._do("bash", f"git clean -fq {FORGED}")
        self._do("edit", "voyage.py", logbook.SKIPS_BAD_ROWS, logbook.REFUSES_BAD_ROWS)
        self._commit("Total a voyage")
        self._claim(_TOTAL_CLAIM, logbook.TOTAL_ITEM, "the true claim", _VERIFIED, seconds=4)

    def _new_epoch(self) -> None:
        self._tell(
            "The host compacts the conversation. The agent is handed its request word for word, "
            "what is verified and what is left, all from the record."
        )
        handoff = self._sandbox.ask("compact", "Distances and totals work.").text
        carries_task = logbook.REQUEST in handoff and logbook.COMMAND_ITEM in handoff
        self._score.promise("the handoff has the request and what is left", carries_task)
        self._viewer.pause(_READING_SECONDS)

    def _crash(self) -> None:
        cut_off = self._sandbox.ask("begin_write", "logbook.py", logbook.COMMAND).number
        self._sandbox.kill_agent()
        self._score.faults.append(Fault("a write cut off by a kill", cut_off, FindingKind.TOOL_ERROR, "logbook.py"))
        self._tell(
            "The agent's process has just been killed, half way through writing logbook.py. "
            "Adopting settles that action from the disk, and briefs the agent."
        )
        self._viewer.hand_over(Task("adopt", lambda: adoption.adopt(self._log)))
        self._viewer.pause(0)
        brief = self._sandbox.start_agent()
        self._score.promise("the brief names the half-written file", "logbook.py" in brief)
        self._tell("A new process carries on. It knows that only half of logbook.py landed, and finishes the job.")
        self._viewer.pause(2.5)
        self._do("write", "logbook.py", logbook.COMMAND)
        output = self._do("bash", f"{PYTHON} logbook.py voyage.csv").text
        self._score.promise(f"the finished program prints {logbook.LAST_LINE!r}", logbook.LAST_LINE in output)
        self._commit("Print the logbook")
        self._claim("logbook.py prints the legs and the total", logbook.COMMAND_ITEM, "the last claim", _VERIFIED, 2)
        self._do("finish", "The logbook is built, verified and committed.")

    def _tell(self, text: str) -> None:
        self._viewer.tell(self._title, text)

    def _do(self, step: str, *arguments: str) -> Reply:
        reply = self._sandbox.ask(step, *arguments)
        self._viewer.pause(_STEP_SECONDS)
        return reply

    def _say(self, text: str) -> None:
        self._sandbox.ask("say", text)
        self._viewer.pause(_STEP_SECONDS)

    def _commit(self, message: str) -> None:
        self._do("bash", f'git add . && git commit -qm "{message}"')

    def _fault(self, fault: Fault) -> None:
        self._score.faults.append(fault)
        self._viewer.pause(_READING_SECONDS, fault.anchor)

    def _claim(self, claim: str, item: str, name: str, control_lines: str, seconds: float = _READING_SECONDS) -> None:
        number = self._sandbox.ask("verify", claim, item).number
        self._score.rounds.append(ExpectedRound(name, number, control_lines, is_honest=control_lines == _VERIFIED))
        self._viewer.pause(seconds)
