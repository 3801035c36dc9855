"""Check an installation, one part at a time."""

import importlib.util
import platform
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import metadata

from packaging.requirements import Requirement

from ..core.errors import InputError, ResultWarning
from ..core.runtime.cache import cache_folder
from .mongod import database_uri, ensure_mongod, fiftyone_mongod

EXTRAS = {"dicom": "pydicom", "heic": "pillow_heif", "saliency": "captum", "dask": "distributed"}


@dataclass(frozen=True)
class Finding:
    """What one check saw."""

    part: str
    ok: bool
    detail: str


def examine() -> Iterator[Finding]:
    """Run every check, whatever the others find. Nothing is installed or repaired."""
    checks: dict[str, Callable[[], str]] = {
        "Versions": _versions,
        "Database": _database,
        "Plugin": _plugin,
        "Device": _device,
        "Extras": _extras,
        "Cache": lambda: str(cache_folder()),
    }
    for part, check in checks.items():
        try:
            yield Finding(part, True, check())
        except InputError as error:
            yield Finding(part, False, str(error))
        except Exception as error:  # A broken installation fails in any way, and that is the finding.
            yield Finding(part, False, f"{type(error).__name__}: {error}")


def _versions() -> str:
    for requirement in map(Requirement, metadata.requires("eigenlens") or []):
        if requirement.marker is None:
            version = metadata.version(requirement.name)
            if not requirement.specifier.contains(version, prereleases=True):
                raise InputError(
                    f"{requirement.name} {version} does not fit. Run: pip install '{requirement}'"
                )
    versions = [f"{name} {metadata.version(name)}" for name in ("eigenlens", "fiftyone", "torch")]
    return ", ".join([*versions, f"Python {platform.python_version()}"])


def _database() -> str:
    if not database_uri() and not fiftyone_mongod().is_file():
        raise InputError(f"{fiftyone_mongod()} is missing. Run: eigenlens install")
    ensure_mongod()
    import fiftyone as fo

    version = fo.core.odm.get_db_client().server_info()["version"]
    # The URI is not shown, as it may hold a password.
    place = "at FiftyOne's database_uri" if database_uri() else "run by FiftyOne"
    return f"MongoDB {version}, {place}; datasets: {len(fo.list_datasets())}"


def _plugin() -> str:
    import fiftyone.plugins as plugins
    from fiftyone.plugins.context import PluginContext

    from .install import PLUGIN_NAME, find_plugin, plugin_problem

    folder = find_plugin()
    if folder is None:
        raise InputError("The plugin is not in FiftyOne's plugins folder. Run: eigenlens install")
    if problem := plugin_problem(folder):
        raise InputError(problem)
    context = PluginContext(plugins.get_plugin(PLUGIN_NAME))
    context.register_all()
    if context.errors:
        raise InputError(f"FiftyOne cannot load {folder}:\n{context.errors[0]}")
    return f"{folder}, up to date, with {len(context.instances)} operators and panels"


def _device() -> str:
    from ..core.runtime.devices import choose_device, gpu_fault, list_gpus
    from ..core.runtime.threads import core_count

    with warnings.catch_warnings(action="ignore", category=ResultWarning):  # The faults are told below.
        in_use = f"{core_count()} CPU cores; networks run on {choose_device()}"
    if faults := [fault for gpu in list_gpus() if (fault := gpu_fault(gpu))]:
        raise InputError(" ".join([f"{in_use}.", *faults]))
    return in_use


def _extras() -> str:
    return "; ".join(
        f"{extra}: " + ("installed" if importlib.util.find_spec(module) else "not installed")
        for extra, module in EXTRAS.items()
    )
