"""Find out in seconds that the database is dead, and say why. FiftyOne would wait for minutes.

The commands import this before they show help, so it imports the driver and FiftyOne only when it needs them.
"""

import json
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..core.errors import InputError

PATIENCE_MS = 4000
TIMEOUT_OPTION = "serverSelectionTimeoutMS"
# Messages name the settings and never the URI, which may hold a password.
SETTINGS = "FIFTYONE_DATABASE_URI or FiftyOne's config.json"
OUT_OF_DISK_SPACE = 14031  # MongoDB's error code.
LEAST_FREE_BYTES = 10 << 20  # Without room even for its log, mongod crashes with pages of output.


def check_server(uri: str) -> None:
    """Refuse an outside server that does not answer or does not let us in."""
    from pymongo import MongoClient
    from pymongo.errors import ConfigurationError, ConnectionFailure, OperationFailure

    timeout: dict[str, Any] = {} if TIMEOUT_OPTION.lower() in uri.lower() else {TIMEOUT_OPTION: PATIENCE_MS}
    try:
        with MongoClient[dict](uri, **timeout) as client:
            client.admin.command("ping")
            is_single = client.topology_description.topology_type_name == "Single"
    except ConnectionFailure:
        raise InputError(
            f"The server at FiftyOne's database_uri does not answer. Start it, or correct {SETTINGS}."
        ) from None
    except OperationFailure:
        raise InputError(
            f"The server at FiftyOne's database_uri refuses the user name or password. Correct {SETTINGS}."
        ) from None
    except ConfigurationError, ValueError:
        raise InputError(
            "FiftyOne's database_uri is malformed, or its host cannot be looked up. "
            f"Correct {SETTINGS}, to an address such as mongodb://localhost:27017."
        ) from None
    if timeout and is_single:  # A replica set needs FiftyOne's half minute to elect a new primary.
        _shorten_timeout()


def start_own_server() -> None:
    """Have FiftyOne start or join its own server, and refuse one that stops as it starts."""
    import fiftyone as fo

    from ..store import server

    folder = Path(fo.config.database_dir).absolute()
    _check_room(folder)
    _shorten_timeout()
    with ThreadPoolExecutor(1) as pool:
        connecting = pool.submit(fo.core.odm.get_db_client)
        while not wait([connecting], timeout=0.05).done:
            server.reap_if_ended()
    try:
        connecting.result()
    except Exception as error:
        if server.is_connected():  # The server did start.
            raise
        server.forget()
        log = folder / "log" / "mongo.log"
        cause = str(error) if isinstance(error, OSError) else _logged_error(log)
        raise InputError(
            f"FiftyOne's database in {folder} did not start: {cause or 'it gave no reason'}. "
            f"See {log}, and check that the disk has room. To start afresh, set FIFTYONE_DATABASE_DIR to "
            "another folder, or FIFTYONE_DATABASE_URI to a running server."
        ) from None


@contextmanager
def explaining_database_errors() -> Iterator[None]:
    """Explain a database that stops, or runs out of space, in the middle of the work."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        from pymongo.errors import ConnectionFailure, OperationFailure

        # FiftyOne and MongoEngine raise errors of their own from the driver's.
        for cause in _chain(error):
            if isinstance(cause, ConnectionFailure):
                raise InputError(
                    "The database stopped answering, so the work is not finished. "
                    "Check that its server runs and that its disk has room, and try again."
                ) from None
            if isinstance(cause, OperationFailure) and cause.code == OUT_OF_DISK_SPACE:
                raise InputError("The database's disk is full. Free some space, and try again.") from None
        raise


def _check_room(folder: Path) -> None:
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if shutil.disk_usage(existing).free < LEAST_FREE_BYTES:
        raise InputError(
            f"The disk of FiftyOne's database, {folder}, is full. Free some space, and try again."
        )


def _shorten_timeout() -> None:
    """Unless FiftyOne has connected already, keep each query to a dead server from waiting half a minute."""
    from ..store import server

    server.set_default_option(TIMEOUT_OPTION, PATIENCE_MS)


def _logged_error(log: Path) -> str | None:
    """Give the first error in mongod's log, which has a line of JSON for each event since it started."""
    import pydash

    with suppress(OSError, ValueError, KeyError):
        for event in map(json.loads, log.read_bytes().splitlines()):
            if event["s"] in ("E", "F"):
                # The storage engine puts its reason in one place, and the server in another.
                reason = pydash.get(event, "attr.message.error_str") or pydash.get(event, "attr.error")
                return str(reason or event["msg"]).rstrip(".")
    return None


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__context__
