"""FiftyOne's private hold on the MongoDB server that it starts. Importing this loads FiftyOne."""

from fiftyone.core.odm import database


def is_connected() -> bool:
    """Tell whether FiftyOne has a client."""
    return database._client is not None


def set_default_option(name: str, value: int) -> None:
    """Give FiftyOne's client an option, unless it has connected already."""
    if not is_connected():
        database._connection_kwargs.setdefault(name, value)


def reap_if_ended() -> None:
    """Collect a server that has stopped. FiftyOne would otherwise wait a minute for its port."""
    if (service := database._db_service) and not service.attached:
        service.child.poll()


def forget() -> None:
    """Drop a server that did not start, or FiftyOne's next try would go to MongoDB's usual port."""
    database._db_service = None
