import os
import tarfile
from pathlib import Path


def find_pack(name, scratch):
    """Find a real dataset in EIGENLENS_TEST_DATA: a folder, or NAME.tar.xz to unpack in `scratch`."""
    packs = Path(os.environ["EIGENLENS_TEST_DATA"])
    if (packs / name).is_dir():
        return packs / name
    if not (scratch / name).is_dir():
        with tarfile.open(packs / f"{name}.tar.xz") as archive:
            archive.extractall(scratch, filter="data")
    return scratch / name
