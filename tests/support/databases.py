import socket
from contextlib import contextmanager


@contextmanager
def dead_database(monkeypatch):
    """Point FIFTYONE_DATABASE_URI, with the password "secret", at a port of ours where nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        uri = f"mongodb://me:secret@127.0.0.1:{holder.getsockname()[1]}/?serverSelectionTimeoutMS=100"
        monkeypatch.setenv("FIFTYONE_DATABASE_URI", uri)
        yield
