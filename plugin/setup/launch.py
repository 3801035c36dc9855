"""Show a dataset in the FiftyOne App, to this machine only."""

import os
import socket
import webbrowser
from contextlib import suppress
from typing import Any

import fiftyone as fo
import psutil
from fiftyone.core.collections import SampleCollection
from fiftyone.core.service import ServerService
from fiftyone.core.session.events import SetGroupSlice

from ..core.errors import InputError
from ..runs.catalog import PANEL
from ..store.internals import open_session
from ..store.views import beside_grid
from .install import set_up

# Always passed on: FiftyOne's own default is every interface inside a container.
ADDRESS = "127.0.0.1"
STOP_SECONDS = 2


def choose_port(wanted: int | None) -> int:
    """Return the wanted port, or else the first free one from FiftyOne's default.

    A busy port is never used: FiftyOne would take over the App there, whoever that is open to.
    """
    first = wanted or fo.config.default_app_port
    for port in [first] if wanted else range(first, first + 100):
        with socket.socket() as probe:
            if os.name == "posix":  # Connections that have just closed do not make a port busy.
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind((ADDRESS, port))
            except OSError:
                continue
        return port
    raise InputError(f"Port {first} is in use or not allowed. Choose another with --port.")


def prepare_session() -> None:
    """Turn FiftyOne's usage tracking off, and mend two faults of its sessions."""
    fo.config.do_not_track = True
    # The App calls the default slice None. A session that cannot parse that connects again, with the dataset
    # that it began with, and the App jumps there.
    SetGroupSlice.__annotations__["slice"] = str | None
    ServerService.stop = _stop_server


def _stop_server(service: ServerService) -> None:
    """The server waits for its connections to end, and a session's own never does. So do not wait long."""
    if not (service.child and service.child.is_running()):
        return
    processes = service.child.children(recursive=True)
    service.child.stdin.close()
    for process in psutil.wait_procs(processes, STOP_SECONDS)[1]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    service.child.wait()


def launch_app(samples: SampleCollection, *, port: int | None = None, **options: Any) -> fo.Session:
    """Install the plugin if need be, and open the App with the Eigenlens panel beside the grid.

    In a notebook the App appears in the cell. Unless told otherwise, it serves this machine only.

    Args:
        samples: A dataset or view.
        port: By default that of the session that is open, or else the first free one from 5151.
        **options: For `fiftyone.launch_app`, such as `height`.
    """
    set_up()
    prepare_session()
    opened = open_session()
    port = opened.server_port if opened and port in (None, opened.server_port) else choose_port(port)
    return fo.launch_app(
        samples, **{"spaces": beside_grid(PANEL), "port": port, "address": ADDRESS} | options
    )


def serve(dataset: fo.Dataset, port: int, *, browser: bool) -> None:
    """Serve the App with the panel beside the grid, until Ctrl+C."""
    prepare_session()
    # A "remote" session is one that opens no browser by itself.
    session = fo.Session(dataset, spaces=beside_grid(PANEL), port=port, address=ADDRESS, remote=True)
    url = f"http://{ADDRESS}:{port}"
    try:
        print(f"The App is at {url}. Press Ctrl+C to stop it.", flush=True)
        if browser:
            webbrowser.open(url)
        session.wait(-1)
    except KeyboardInterrupt:
        pass
    finally:
        session.close()
