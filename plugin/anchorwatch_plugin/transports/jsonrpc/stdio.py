"""The server on this process's standard streams."""

import contextlib
import os
import signal
import sys
import threading

from anchorwatch.model.collector import collect_seldom
from anchorwatch.model.inputs import refuse_device_as_stdin
from anchorwatch.supervisor import Supervisor
from anchorwatch_plugin.hosts.javascript.host import bridged_hosts
from anchorwatch_plugin.transports.jsonrpc import public_methods
from anchorwatch_plugin.transports.jsonrpc.rpc import Server


def serve() -> None:
    """Returns once the input has ended and every request is answered. Sessions that were not ended stay open."""
    refuse_device_as_stdin()
    collect_seldom()
    # As an exception, so that running verifiers are stopped and their rounds closed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    threading.stack_size(2 * 2**20)  # At the usual 8 MiB, a full pool of threads would exceed a modest ulimit.
    with (
        contextlib.suppress(BrokenPipeError),  # Closing flushes the replies that a dead client never read.
        open(os.dup(0), "rb") as requests,
        open(os.dup(1), "wb") as replies,
        open(os.devnull) as nothing,
        Supervisor() as supervisor,
    ):
        # The protocol has descriptors of its own, so that no child process can eat a request or print into a reply.
        os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        methods = public_methods.methods(supervisor)
        for host in bridged_hosts():
            methods |= host.methods(supervisor.pipeline)
        Server(methods, replies).serve(requests)
