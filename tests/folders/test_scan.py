import os

import pytest

import eigenlens as el
from eigenlens.plugin.folders.masks import find_masks
from eigenlens.plugin.folders.scan import scan
from support.folders import MASK, Folder


def test_clutter_is_ignored_and_corrupt_images_are_not(folder):
    clutter = [".DS_Store", "._a.jpg", "Thumbs.db", "desktop.ini", ".git/b.png", "__MACOSX/a.jpg", "README"]
    broken = {"empty.png": "", "text.JPG": "hello", "scan.dcm": "", "phone.heic": ""}
    folder.add("a.jpg", "b.pgm", "c.tiff", files=dict.fromkeys(clutter, "x") | broken)

    assert scan(folder.root).images == sorted(["a.jpg", "b.pgm", "c.tiff", *broken])


def test_dicom_without_an_extension_is_known_by_its_content(folder):
    dicom = "\0" * 128 + "DICM"
    folder.add(files={"IM0001": dicom, "1.2.840.7": dicom, "DICOMDIR": dicom, "LICENSE": "x" * 200})

    assert scan(folder.root).images == ["1.2.840.7", "IM0001"]


def test_links_are_followed_but_not_in_circles(folder, tmp_path):
    root, elsewhere = folder.add("cats/a.png").root, Folder(tmp_path / "elsewhere").add("b.png").root
    (root / "dogs").symlink_to(elsewhere)
    (root / "cats/again").symlink_to(root)
    (root / "up").symlink_to(root.parent)
    (root / "gone.png").symlink_to(root / "nothing")
    (root / "itself").symlink_to(root / "itself")
    os.mkfifo(root / "pipe.png")

    assert scan(root).images == ["cats/a.png", "dogs/b.png", "gone.png"]


def test_a_name_that_is_not_utf8_is_reported_and_still_exported(folder):
    try:
        folder.add("é #%.png", os.fsdecode(b"caf\xe9.png"))
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")

    assert len(folder.load()) == 1
    assert "UTF-8" in folder.notes
    assert folder.export() == folder.files()


MASKS = {
    "a suffix": {"p1/a.tif": "p1/a_mask.tif"},
    "parallel trees": {"images/p1/a.jpg": "masks/p1/a.png", "images/p2/a.jpg": "masks/p2/a.png"},
    "the same name": {"crack/a.jpg": "crack/a.png"},
    "JPEG": {"images/a.jpg": "masks/a.jpg"},
    "SegNet": {"train/a.png": "trainannot/a.png", "val/a.png": "valannot/a.png"},
    "MVTec": {"test/dent/0.png": "ground_truth/dent/0_mask.png", "train/good/0.png": None},
    "Cityscapes": {"leftImg8bit/val/ulm/u_1_leftImg8bit.png": "gtFine/val/ulm/u_1_gtFine_labelIds.png"},
    "DRIVE": {"training/images/21_training.tif": "training/1st_manual/21_manual1.gif"},
    "ISIC": {"Training_Input/ISIC_1.jpg": "Training_GroundTruth/ISIC_1_segmentation.png"},
    "Carvana": {"train/c_01.jpg": "train_masks/c_01_mask.gif"},
    "a class called mask": {"mask/1.png": None, "no_mask/1.png": None},
    "that class in a container": {"data/mask/1.png": None, "data/no_mask/1.png": None},
    "a photo of a mask": {"halloween_mask.png": None, "other.png": None},
    "one photo in two formats": {"a.jpg": None, "a.png": None},
}


@pytest.mark.parametrize("masks", MASKS.values(), ids=MASKS)
def test_masks_become_labels_of_their_own_images(folder, masks):
    folder.add(*masks, files=dict.fromkeys(filter(None, masks.values()), MASK)).load()

    expected = {image: mask and str(folder.root / mask) for image, mask in masks.items()}
    assert folder.values("segmentation.mask_path") == expected
    assert ("masks of other images" in folder.notes) == any(masks.values())
    assert len(folder.load(include_masks=True)) == len(folder.files())


def test_of_two_masks_the_one_of_classes_is_shown(folder):
    masks = ["SegmentationClass/a.png", "SegmentationObject/a.png"]
    folder.add("JPEGImages/a.jpg", files=dict.fromkeys(masks, MASK))

    assert find_masks(scan(folder.root)).of_image == {"JPEGImages/a.jpg": masks}


def test_a_jpeg_mask_has_two_classes_and_not_one_for_each_grey(folder):
    folder.add(*(f"images/{n}.jpg" for n in range(3)), files={f"masks/{n}.jpg": MASK for n in range(3)})
    run = el.compute_density_maps(folder.load(), label_field="segmentation", progress=False)

    assert set(run.counts) == {"0", "255"}


@pytest.mark.parametrize(("name", "count"), [("brain-mri", 3929), ("camvid", 701), ("tiles", 1344)])
def test_real_folders_give_their_images_without_their_masks(pack, name, count):
    listing = scan(pack(name))

    assert len(listing.images) - len(find_masks(listing).paths()) == count
