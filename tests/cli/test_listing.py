import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigenlens.plugin.cli.listing import Listing, list_folder


def listed(root, **options):
    return [path.relative_to(root).as_posix() for path in list_folder(root, **options).images]


def test_clutter_is_ignored_and_corrupt_images_are_not(make_folder):
    clutter = [".DS_Store", "._a.jpg", "Thumbs.db", "desktop.ini", ".git/b.png", "__MACOSX/a.jpg", "README"]
    broken = {"empty.png": "", "text.JPG": "hello", "scan.dcm": "", "phone.heic": ""}
    root = make_folder("a.jpg", "b.pgm", "c.tiff", files=dict.fromkeys(clutter, "x") | broken)

    assert listed(root) == sorted(["a.jpg", "b.pgm", "c.tiff", *broken])


def test_dicom_without_an_extension_is_known_by_its_content(make_folder):
    dicom = "\0" * 128 + "DICM"
    root = make_folder(files={"IM0001": dicom, "1.2.840.7": dicom, "DICOMDIR": dicom, "LICENSE": "x" * 200})

    assert listed(root) == ["1.2.840.7", "IM0001"]


def test_links_are_followed_but_not_in_circles(make_folder):
    root, elsewhere = make_folder("cats/a.png"), make_folder("b.png", name="elsewhere")
    (root / "dogs").symlink_to(elsewhere)
    (root / "cats/again").symlink_to(root)
    (root / "up").symlink_to(root.parent)
    (root / "gone.png").symlink_to(root / "nothing")
    (root / "itself").symlink_to(root / "itself")
    os.mkfifo(root / "pipe.png")

    assert listed(root) == ["cats/a.png", "dogs/b.png", "gone.png"]


def test_a_name_that_is_not_utf8_is_reported(make_folder):
    root = make_folder("é #%.png")
    try:
        (root / os.fsdecode(b"caf\xe9.png")).touch()
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")

    assert listed(root) == ["é #%.png"]
    assert "UTF-8" in list_folder(root).notes[0]


@pytest.mark.parametrize(
    ("images", "masks"),
    [
        (["p1/a.tif"], ["p1/a_mask.tif"]),
        (["images/p1/a.jpg"], ["masks/p1/a.png"]),
        (["train/a.png"], ["trainannot/a.png"]),
        (["JPEGImages/a.jpg"], ["SegmentationClass/a.png", "SegmentationObject/a.png"]),
        (["mask/1.png", "no_mask/1.png"], []),
        (["data/mask/1.png", "data/no_mask/1.png"], []),
        (["halloween_mask.png", "other.png"], []),
    ],
)
def test_masks_are_left_out_only_when_their_images_are_there(make_folder, images, masks):
    root = make_folder(*images, *masks)

    assert listed(root) == images
    assert bool(list_folder(root).notes) == bool(masks)
    assert sorted(listed(root, include_masks=True)) == sorted(images + masks)


@pytest.mark.parametrize(
    ("path", "split", "class_name"),
    [
        ("a.png", None, None),
        ("cat/a.png", None, "cat"),
        ("train/cat/a.png", "train", "cat"),
        ("cat/Test/a.png", "Test", "cat"),
        ("val2017/a.png", "val2017", None),
        ("v2/train/n01/images/a.png", "train", "n01"),
        ("trains/a.png", None, "trains"),
    ],
)
def test_folder_names_give_the_split_and_the_class(path, split, class_name):
    listing = Listing(Path("/test/dogs"))

    assert (listing.split(listing.root / path), listing.class_name(listing.root / path)) == (
        split,
        class_name,
    )


@given(st.text(st.characters(codec="utf-8", exclude_characters="/\0"), max_size=20))
def test_any_class_name_is_kept_as_it_is(text):
    listing, name = Listing(Path("/root")), f"<{text}>"

    assert listing.class_name(listing.root / "train" / name / "a.png") == name


@pytest.mark.parametrize(("name", "count"), [("brain-mri", 3929), ("camvid", 701), ("faces", 400)])
def test_real_folders_give_their_images_without_their_masks(pack, name, count):
    assert len(list_folder(pack(name)).images) == count
