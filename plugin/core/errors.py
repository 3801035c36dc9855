"""The error and the warning that are addressed to users."""

import errno


class InputError(ValueError):
    """A problem that the user can fix. The message names the cause and the remedy."""


class TooFewError(InputError):
    """There are not enough samples for what was asked."""


class IncompleteError(InputError):
    """Something has yet to be chosen. A form asks for it, and does not show it as a mistake."""


class DownloadError(InputError):
    """A pretrained model is not on disk, and could not be fetched."""


class ResultWarning(UserWarning):
    """A result stands, but there is something to know before trusting it."""


def is_disk_full(error: BaseException) -> bool:
    """Tell whether a write failed for lack of space or quota."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def missing_extra(purpose: str, extra: str) -> str:
    """Say how to install what an optional feature needs."""
    return f'{purpose} needs an extra: run `pip install ".[{extra}]"` in the Eigenlens checkout.'
