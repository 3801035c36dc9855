"""Show a dataset in the FiftyOne App, to this machine only."""

import os
import socket
import webbrowser

import fiftyone as fo

from ..core.errors import InputError

# Always passed on: FiftyOne's own default is every interface inside a container.
ADDRESS = "127.0.0.1"
PANELS = ["eigenlens_components", "eigenlens_review"]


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


def show(dataset: fo.Dataset, port: int, *, browser: bool) -> None:
    """Serve the App with the Components and Review panels beside the grid, until Ctrl+C."""
    fo.config.do_not_track = True
    tabs = [[fo.Panel(type="Samples", pinned=True)], [fo.Panel(type=name) for name in PANELS]]
    sides = [fo.Space(children=panels, active_child=panels[0].component_id) for panels in tabs]
    spaces = fo.Space(children=sides, orientation="horizontal", sizes=[0.45, 0.55])
    # A "remote" session is one that opens no browser by itself.
    session = fo.Session(dataset, spaces=spaces, port=port, address=ADDRESS, remote=True)
    url = f"http://{ADDRESS}:{port}"
    try:
        print(f"The App is at {url}. Press Ctrl+C to stop it.", flush=True)
        if browser:
            webbrowser.open(url)
        session.wait(-1)
    except KeyboardInterrupt:
        print("Stopped. The dataset, its results and its tags are saved.")
    finally:
        session.close()
