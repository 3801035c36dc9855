"""Weights from the Hugging Face Hub, or from its cache on disk."""

import logging
import threading
from concurrent.futures import Future
from pathlib import Path

import huggingface_hub

from ..errors import DownloadError, is_disk_full
from .progress import Report

logger = logging.getLogger("eigenlens")

WEIGHTS = "model.safetensors"
# The default networks. Runs that store no revision were computed with this ResNet, and rely on it.
PINNED_REVISIONS = {
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "timm/vit_small_patch14_dinov2.lvd142m": "4610ca143709d58a633b6397a74412c2c3842454",
}


def fetch_weights(repository: str, revision: str | None, report: Report, remedy: str = "") -> Path:
    """Give the file of a model's weights. The network is used only if it is not on disk yet.

    Args:
        repository: Such as "timm/resnet18.a1_in1k".
        revision: A commit of it. By default the pinned one, or else the one on disk, or else the newest.
        report: Told of a download.
        remedy: What else the user can do if the download fails.

    Returns:
        The file, in a folder that is named after its commit.

    Raises:
        DownloadError: The file is not on disk, and could not be fetched.
    """
    revision = revision or PINNED_REVISIONS.get(repository)
    cached = huggingface_hub.try_to_load_from_cache(repository, WEIGHTS, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    logger.warning("Downloading %s from huggingface.co, once. None of your data is sent.", repository)
    report(f"Downloading {repository}, once", 0.0)
    try:
        _check_reachable(huggingface_hub.hf_hub_url(repository, WEIGHTS, revision=revision))
        return Path(huggingface_hub.hf_hub_download(repository, WEIGHTS, revision=revision))
    except Exception as error:  # Each layer between here and the hub has errors of its own.
        raise DownloadError(
            f"{repository} could not be downloaded from huggingface.co ({type(error).__name__}). "
            f"{_advice(error)} {remedy}".strip()
        ) from error


def _check_reachable(url: str) -> None:
    """Ask about a file once. Where packets are dropped, a download would try again for minutes."""
    seconds = huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT
    answer = Future[object]()

    def ask() -> None:
        try:
            answer.set_result(huggingface_hub.get_hf_file_metadata(url, timeout=seconds))
        except Exception as error:
            answer.set_exception(error)

    # A request's own timeout starts again for each of the hub's addresses, and leaves out the name's look-up.
    threading.Thread(target=ask, daemon=True).start()
    answer.result(timeout=seconds)


def _advice(error: Exception) -> str:
    if is_disk_full(error):
        return f"Free some space in {huggingface_hub.constants.HF_HUB_CACHE}, or set HF_HOME to another disk."
    if isinstance(error, TimeoutError):
        return "Check the connection, or if it is only slow, set HF_HUB_ETAG_TIMEOUT to more seconds."
    return "Check the connection."
