"""Copies: how well and how fast they are found, beside imagededup, CleanVision and FiftyOne Brain."""

import contextlib
import csv
import io
import random
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import fiftyone as fo
import fiftyone.brain as fob
import numpy as np
import timm
from cleanvision import Imagelab
from imagededup.methods import CNN, PHash
from imagededup.utils import CustomModel
from PIL import Image
from torchvision import transforms

import eigenlens as el
from support.edits import EDITS

from ._harness import dataset_of, images_in, measure, pack
from .edge_cases import resnet

SEED = 7
"""Tuning used the seeds 0 and 5."""
EDITED = 100

Groups = list[list[str]]


def ours(dataset: fo.Dataset, folder: Path) -> Groups:
    """Like the peers below, give lists of the names of files that are copies of each other."""
    return [
        [Path(member.filepath).name for member in group.members] for group in el.find_copies(dataset).groups
    ]


def imagededup_hash(dataset: fo.Dataset, folder: Path) -> Groups:
    """With its defaults."""
    return [[name, *others] for name, others in PHash().find_duplicates(image_dir=folder).items()]


def imagededup_network(dataset: fo.Dataset, folder: Path) -> Groups:
    """With ResNet-18 in place of its MobileNet."""
    steps = [transforms.Resize((224, 224)), transforms.ToTensor(), transforms.Normalize(0.45, 0.225)]
    network = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    finder = CNN(model_config=CustomModel("resnet18", network, transforms.Compose(steps)))
    return [[name, *others] for name, others in finder.find_duplicates(image_dir=folder).items()]


def cleanvision(dataset: fo.Dataset, folder: Path) -> Groups:
    """With its two checks for duplicates alone."""
    lab, checks = Imagelab(data_path=str(folder)), ("exact_duplicates", "near_duplicates")
    lab.find_issues({check: {} for check in checks})
    return [[Path(path).name for path in paths] for check in checks for paths in lab.info[check]["sets"]]


def brain(dataset: fo.Dataset, folder: Path) -> Groups:
    """With ResNet-18 at 224 px."""
    embeddings = dataset.compute_embeddings(resnet(), batch_size=16, skip_failures=False)
    neighbours = fob.compute_near_duplicates(dataset, embeddings=embeddings).neighbors_map
    names = {id_: Path(path).name for id_, path in zip(*dataset.values(["id", "filepath"]), strict=True)}
    return [[names[id_], *(names[other] for other, _ in others)] for id_, others in neighbours.items()]


def link_cifair(folder: Path) -> set[str]:
    """Gather 2,000 test images and 5,000 more than their copies from train. Name those that have one."""
    train, test = pack("cifar10"), pack("cifar10-truth") / "test"
    with (test.parent / "duplicates.csv").open(newline="") as file:
        marked = list(csv.DictReader(file))
    same, rng = [pair for pair in marked if pair["judgement"] == "same shot"], random.Random(SEED)
    copied, originals = {test / pair["test"] for pair in same}, {train / pair["train"] for pair in same}
    unmarked = sorted(set(images_in(test)) - {test / pair["test"] for pair in marked})
    chosen = {
        "test": [*sorted(copied), *rng.sample(unmarked, 2000 - len(copied))],
        "train": [*sorted(originals), *rng.sample(sorted(set(images_in(train)) - originals), 5000)],
    }
    for split, paths in chosen.items():
        for number, path in enumerate(paths):
            (folder / f"{split}-{number}.jpg").write_bytes(path.read_bytes())
    return {f"test-{number}.jpg" for number in range(len(copied))}


def real_copies(finders: Sequence[Callable[[fo.Dataset, Path], Groups]]) -> Iterator[str]:
    """Score each finder, at its default threshold, on which test images have a copy in train."""
    with tempfile.TemporaryDirectory() as name:
        truth = link_cifair(folder := Path(name))
        for finder in finders:
            dataset, groups = dataset_of(images_in(folder)), []
            with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
                cost = measure(lambda: groups.extend(finder(dataset, folder)))  # noqa: B023 - called at once
            leaking = (group for group in groups if any(each.startswith("train") for each in group))
            found = {each for group in leaking for each in group if each.startswith("test")}
            hits = len(found & truth)
            f1 = 2 * hits / (len(found) + len(truth))
            yield f"{finder.__name__}: {hits} of {len(truth)} among {len(found)}, F1 {f1:.3f}; {cost}"
            dataset.delete()


def planted(name: str, paths: Sequence[Path]) -> str:
    """Add edited copies of some images to all of them, and give the share of each edit that is found."""
    rng = np.random.default_rng(SEED)
    # A blank slice is nobody's copy.
    usable = [index for index, path in enumerate(paths) if np.std(Image.open(path).convert("L")) > 3]
    chosen = np.resize(rng.permutation(usable), (len(EDITS), EDITED))
    with tempfile.TemporaryDirectory() as folder:
        files = []
        for edit, originals in zip(EDITS, chosen, strict=True):
            for index in originals:
                files.append(Path(folder) / f"{len(files)}.jpg")
                edit(Image.open(paths[index]).convert("RGB"), rng).save(files[-1], quality=90)
        dataset = dataset_of([*paths, *files])
        cost = measure(lambda: el.find_copies(dataset))
    groups = np.array(dataset.values("copy_group"), float)
    shares = np.mean(groups[len(paths) :].reshape(chosen.shape) == groups[chosen], axis=1)
    by_edit = ", ".join(f"{edit.__name__} {share:.0%}" for edit, share in zip(EDITS, shares, strict=True))
    return f"{name}, {len(groups):,} images: {by_edit}; {cost}"


def run() -> Iterator[str]:
    """Compete on real copies, and then find planted ones among photos and scans."""
    yield from real_copies([ours, imagededup_hash, imagededup_network, cleanvision, brain])
    yield planted("imagenet", images_in(pack("imagenet")))
    yield planted("chest-xray", images_in(pack("chest-xray")))
    yield planted("brain-mri", images_in(pack("brain-mri") / "images"))
