"""Copy the plugin into FiftyOne's plugins folder.

It is a copy and not a link because the App serves that folder as static files, and the package's folder may
be a whole checkout.
"""

import shutil
import warnings
from collections.abc import Iterator
from pathlib import Path

import fiftyone as fo
import fiftyone.plugins.core as plugins
from filelock import FileLock

from ..core.errors import InputError, ResultWarning
from ..core.runtime.cache import cache_folder
from .mongod import install_mongod

PLUGIN_NAME = "@eigenlens/eigenlens"
SOURCE = Path(__file__).parents[2]
FILES = ["__init__.py", "__init__.pyi", "fiftyone.yml", "panels/dist/*.js"]
PACKAGES = ["operators", "panels", "plugin"]
MARKER = ".made-by-eigenlens-install"


def set_up() -> Path:
    """Give FiftyOne a database and this plugin, warn if the App would not show it, and return its folder."""
    install_mongod()
    folder = install_plugin()
    if problem := plugin_problem(folder):
        warnings.warn(problem, ResultWarning, stacklevel=2)
    return folder


def install_plugin() -> Path:
    """Copy this version's files, unless they are there or the user put a copy there. Return its folder."""
    with FileLock(cache_folder() / "install.lock", mode=0o600):
        folder = find_plugin()
        if folder and (is_current(folder) or not is_ours(folder)):
            return folder
        folder = folder or Path(fo.config.plugins_dir, PLUGIN_NAME)
        if folder.is_symlink() or (folder.exists() and not is_ours(folder)):
            raise InputError(f"{folder} is in the plugin's way, and Eigenlens did not make it. Move it away.")
        try:
            _copy_to(folder)
        except OSError as error:
            raise InputError(
                f"The plugin cannot be written to {folder}: {error.strerror}. "
                "Set FIFTYONE_PLUGINS_DIR to a folder that you may write in."
            ) from error
        return folder


def uninstall_plugin() -> Path | None:
    """Delete the copy that `install_plugin` made, and return where it was."""
    folder = find_plugin()
    if folder is None:
        return None
    if not is_ours(folder):
        raise InputError(f"`eigenlens install` did not make {folder}, so it stays. Remove it yourself.")
    shutil.rmtree(folder)
    return folder


def find_plugin() -> Path | None:
    """Return the folder that FiftyOne loads the plugin from, whatever that is called."""
    try:
        return Path(plugins.find_plugin(PLUGIN_NAME))
    except ValueError:
        return None


def plugin_problem(folder: Path) -> str | None:
    """Say why the App would not show this version of the plugin, and what to do."""
    if PLUGIN_NAME in plugins.list_disabled_plugins():
        return f"The plugin is disabled in FiftyOne. Run: fiftyone plugins enable {PLUGIN_NAME}"
    if is_current(folder):
        return None
    remedy = (
        "Run" if is_ours(folder) else "Eigenlens did not put it there, so update it, or remove it and run"
    )
    return f"The plugin in {folder} differs from this package. {remedy}: eigenlens install"


def is_ours(folder: Path) -> bool:
    """Tell whether `install_plugin` made a folder."""
    return not folder.is_symlink() and (folder / MARKER).is_file()


def is_current(folder: Path) -> bool:
    """Tell whether a folder holds this version's files."""
    return _contents(folder) == _contents(SOURCE)


def _contents(folder: Path) -> dict[Path, bytes]:
    paths = [path for pattern in FILES for path in folder.glob(pattern)]
    paths += [path for package in PACKAGES for path in _modules(folder / package)]
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def _modules(package: Path) -> Iterator[Path]:
    """List a package's files and those of its subpackages, without searching such as node_modules."""
    yield from package.glob("*.py")
    for marker in package.glob("*/__init__.py"):
        yield from _modules(marker.parent)


def _copy_to(folder: Path) -> None:
    # FiftyOne skips hidden folders, so a running App never loads half a copy.
    new, old = (folder.with_name(f".{folder.name}.{stage}") for stage in ("new", "old"))
    for leftover in (new, old):
        shutil.rmtree(leftover, ignore_errors=True)
    for name, content in {Path(MARKER): b"", **_contents(SOURCE)}.items():
        (new / name).parent.mkdir(parents=True, exist_ok=True)
        (new / name).write_bytes(content)
    if folder.exists():
        folder.rename(old)
    new.rename(folder)
    shutil.rmtree(old, ignore_errors=True)
