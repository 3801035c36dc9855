"""Write a new folder so that it appears whole, or not at all."""

import glob
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count, filterfalse, takewhile
from pathlib import Path, PurePath

from fiftyone.core.utils import iter_batches

from ..core.errors import InputError
from ..core.runtime.progress import Report
from ..core.runtime.threads import map_in_threads
from ..core.words import counted
from .names import folded, folder_of, join, stem_of

FILES_A_TASK = 32


class Output:
    """The files of an export, under a hidden name until they are all there."""

    def __init__(self, folder: Path, *, link: bool) -> None:
        self.folder = folder
        self.notes: list[str] = []
        self._link = link
        self._copies: list[tuple[str, str, bool]] = []
        self._paths: list[str] = []
        self._folders = {""}

    def copy_image(self, source: str, path: str) -> None:
        """Copy or link an image, a mask or a video."""
        self._copies.append((source, self._claim(path), self._link))

    def copy(self, source: str, path: str) -> None:
        """Copy a file that may be edited later. Through a link, that would change the source too."""
        self._copies.append((source, self._claim(path), False))

    def write(self, path: str, content: str | bytes) -> None:
        """Write a file. Text becomes UTF-8."""
        Path(self._claim(path)).write_bytes(content.encode() if isinstance(content, str) else content)

    def make_folder(self, path: str) -> None:
        if path not in self._folders:
            (self.folder / path).mkdir(parents=True, exist_ok=True)
            self._folders.add(path)

    def finish(self, report: Report) -> None:
        """Copy the files, and verify that each has a place of its own."""
        batches = list(iter_batches(self._copies, FILES_A_TASK))
        for done, _ in enumerate(map_in_threads(self._copy_all, batches), start=1):
            report("Exporting", done / len(batches))
        # Some disks take "A.jpg" and "a.jpg" for one file.
        found = {join(folder, name) for folder in self._folders for name in os.listdir(self.folder / folder)}  # noqa: PTH208
        if (written := len(found.intersection(self._paths))) != len(self._paths):
            raise InputError(
                f"Only {written:,} of {len(self._paths):,} files could be written under names of their own, "
                "so nothing was exported. Choose a folder on a disk that tells upper from lower case."
            )

    def _claim(self, path: str) -> str:
        self.make_folder(folder_of(path))
        self._paths.append(path)
        return f"{self.folder}/{path}"

    def _copy_all(self, copies: Iterable[tuple[str, str, bool]]) -> None:
        for source, target, link in copies:
            if not (link and self._try_to_link(source, target)):
                shutil.copy2(source, target)

    def _try_to_link(self, source: str, target: str) -> bool:
        """Make a hard link. A symbolic one would hold the source's path, and break when that moves."""
        try:
            os.link(os.path.realpath(source), target)
        except FileExistsError:
            return True  # The count will show it, and copying would write through the link that is there.
        except OSError as error:
            note = f"Some images were copied, as they cannot be linked there ({error.strerror})."
            self.notes += [] if note in self.notes else [note]
            return False
        return True


def check_target(target: Path) -> None:
    """Refuse to overwrite anything."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"'{target}' already exists and is not empty. Choose a new folder.")


def check_outside(target: Path, source: Path) -> None:
    """Refuse to write in the folder that a dataset came from."""
    if target.is_relative_to(source):
        raise InputError(
            f"'{target}' is inside the dataset's own folder, so its images would be imported twice. "
            f"Choose a folder outside {source}."
        )


def check_present(paths: Iterable[str]) -> None:
    """Refuse to export files that are gone."""
    if missing := list(filterfalse(os.path.exists, paths)):
        raise InputError(
            f"The export is missing {counted(len(missing), 'file')}, such as {missing[0]}. "
            "Restore them, or tag them 'remove'. "
            "If they have moved, open their folder again."
        )


@contextmanager
def staged(target: Path, *, link: bool) -> Iterator[Output]:
    """Lend an `Output` beside the target, and give it the target's name if all goes well."""
    # A mount point cannot be replaced, and nor can the folder that the user's shell is in.
    stays = target.exists() and (
        target.is_mount() or target == Path.cwd() or not os.access(target.parent, os.W_OK)
    )
    home, prefix = target if stays else target.parent, f".{target.name[:100]}.partial-"
    try:
        home.mkdir(parents=True, exist_ok=True)
        for killed in home.glob(f"{glob.escape(prefix)}*"):
            shutil.rmtree(killed, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=prefix, dir=home) as scratch:
            (folder := Path(scratch, "export")).mkdir()
            yield Output(folder, link=link)
            if stays:
                for path in folder.iterdir():
                    path.rename(target / path.name)
            else:
                if target.exists():
                    shutil.copymode(target, folder)
                    target.rmdir()
                folder.rename(target)
    except OSError as error:
        raise InputError(
            f"Nothing was exported to {target}: {error}. Check the free space and the permissions."
        ) from error


class UniqueNames:
    """Gives paths that differ whatever the letter case, and `by_stem` also whatever their extensions."""

    def __init__(self, taken: Iterable[str] = (), *, by_stem: bool = True) -> None:
        self._by_stem = by_stem  # Label files go by the stem.
        self._taken = set(map(self._key, taken))
        self._numbers: dict[str, Iterator[int]] = {}

    def claim(self, path: str) -> str:
        """Give a path, with a number after its stem if that is taken."""
        wanted = self._key(path)
        start = join(folder_of(path), stem_of(path))
        suffix = path[len(start) :]
        while self._key(path) in self._taken:
            path = f"{start}-{next(self._numbers.setdefault(wanted, count(2)))}{suffix}"
        self._taken.add(self._key(path))
        return path

    def _key(self, path: str) -> str:
        return folded(join(folder_of(path), stem_of(path)) if self._by_stem else path)


def relative_names(filepaths: Iterable[str], root: str | None) -> dict[str, str]:
    """Name files from the root of their dataset's folder, or else from the folder that they share."""
    start = os.path.join(root, "") if root else None  # noqa: PTH118 - gives the separator at the end
    names = {
        path: path[len(start) :].replace(os.sep, "/") if start and path.startswith(start) else ""
        for path in filepaths
    }
    others = [path for path, name in names.items() if not name]
    unique = UniqueNames(filter(None, names.values()), by_stem=False)
    return names | dict(
        zip(others, map(unique.claim, below_shared_folder(list(map(Path, others)))), strict=True)
    )


def below_shared_folder(paths: Sequence[PurePath]) -> list[str]:
    """Name files from the folder that they share.

    Those on two drives, or with only the root in common, would give their whole paths away. They keep the
    name of their own folder alone.
    """
    levels = zip(*{path.parts[:-1] for path in paths}, strict=False)
    shared = sum(takewhile(bool, (len(set(names)) == 1 for names in levels)))
    return ["/".join(path.parts[shared:] if shared > 1 else path.parts[1:][-2:]) for path in paths]
