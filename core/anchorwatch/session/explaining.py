"""What a command would lose here and now, asked with no session."""

import os
import tempfile

from anchorwatch.anchors.calls import Call
from anchorwatch.anchors.recorder import Recorder
from anchorwatch.model.actions import Action
from anchorwatch.model.clock import now_ms
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.session.protection import Objection, examine
from anchorwatch.store.sessions import Store
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.observer import Observer
from anchorwatch.workspace.process_scope import ProcessScope


def explain(store: Store, folder: str, command: str) -> Objection:
    """As if a new session ran it in this folder, so all unsaved work is the operator's. `store` is not written."""
    workspace = str(Repository(folder).top() or folder)
    settings = store.settings(workspace).protect
    with tempfile.TemporaryDirectory(prefix="anchorwatch-explain-") as home:
        scratch = Store(home)
        scratch.config.path.write_text("deadline = 60\nwatcher = false\n[store]\nquota_mb = 0\nmax_file_mb = 0\n")
        log = scratch.create(SessionInfo("explain", "generic", workspace, now_ms()))
        observer = Observer(scratch, workspace)
        try:
            recorder = Recorder(log, observer, ProcessScope(os.getpid()), was_running=False, tell=lambda _: None)
            return examine(
                Call.of(workspace, "", Action.shell(command), None, folder, os.environ, unroll=True), recorder, settings
            )
        finally:
            observer.close()
            log.close()
