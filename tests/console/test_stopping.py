import signal
import subprocess
import sys

STOPPED_TWICE_WITH_A_STUCK_THREAD = """
import signal, threading
from anchorwatch_app import stopping
stopping._GRACE_SECONDS = 2
threading.Thread(target=threading.Event().wait).start()
with stopping.unwinding_when_stopped():
    try:
        signal.raise_signal(signal.SIGHUP)
    finally:
        signal.raise_signal(signal.SIGHUP)
        print("cleaned up", flush=True)
"""
STOPPED = """
import signal
from anchorwatch_app import stopping
with stopping.unwinding_when_stopped():
    signal.raise_signal(signal.SIGTERM)
"""


def run(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)


def test_neither_a_second_signal_nor_a_stuck_thread_spoils_a_stop():
    assert run(STOPPED_TWICE_WITH_A_STUCK_THREAD).stdout == "cleaned up\n"


def test_the_exit_code_names_the_signal():
    assert run(STOPPED).returncode == 128 + signal.SIGTERM
