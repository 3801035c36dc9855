import json
import signal
import subprocess
import sysconfig
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from support.ports import free_port

EIGENLENS = Path(sysconfig.get_path("scripts"), "eigenlens")


@contextmanager
def serving(*arguments, program=EIGENLENS, **options):
    """Run `eigenlens demo` or `eigenlens open` until its App is up, and stop it with Ctrl+C afterwards.

    Yields the process, the App's port and what the command printed.
    """
    port = free_port()
    command = [program, *arguments, "--port", str(port), "--no-browser"]
    # A shell makes what it runs in the background deaf to Ctrl+C, and children inherit that.
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True, **options) as process,
    ):
        try:
            printed = ""
            while "The App is at" not in printed:
                line = process.stdout.readline()
                if not line:
                    errors.seek(0)
                    raise AssertionError(f"{command} ended early:\n{printed}\n{errors.read()}")
                printed += line
            yield process, port, printed
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=60) == 0
        finally:
            process.kill()


def wait_for_survey(process, printed):
    """Go on reading what `serving`'s command prints until its analyses are done."""
    while "The analyses are done." not in printed:
        line = process.stdout.readline()
        assert line, f"The survey never ended:\n{printed}"
        printed += line
    return printed


def wait_until(holds):
    deadline = time.monotonic() + 300  # The survey gives way to the other process of tests.
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def ask_app(port, path, body=None):
    """GET from an App on this machine, or POST a JSON body, and return the answer's bytes."""
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}{path}", data, {"Content-Type": "application/json"}
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as answer:
        return answer.read()
