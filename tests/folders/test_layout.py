import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import eigenlens as el
from eigenlens.plugin.folders.layout import NEVER_CLASSES, Layout
from eigenlens.plugin.folders.names import words
from eigenlens.plugin.store.sides import usual_comparison
from support.folders import Folder


def meanings(folders, choice="auto", has_masks=False):
    """Give the split, class and series of each folder, with an image in each time that it is listed."""
    images = [f"{folder}/{number}.png".lstrip("/") for number, folder in enumerate(folders)]
    layout = Layout(images, has_objects=False, has_masks=has_masks, choice=choice)
    return {
        folder: " ".join(part or "-" for part in meaning[:3]) for folder, meaning in layout.meanings.items()
    }


LAYOUTS = {
    "flat": {"": "- - -"},
    "classes": {"cat": "- cat -", "trains": "- trains -"},
    "splits of classes": {
        "train/cat": "train cat -",
        "validate/cat": "validate cat -",
        "dev/dog": "dev dog -",
    },
    "classes of splits": {"cat/Test": "Test cat -", "dog/Test": "Test dog -"},
    "named splits": {"train_images": "train - -", "val2017": "val2017 - -", "Test Set": "Test - -"},
    "wrapped": {"v2/train/n01/images": "train n01 -", "v2/train/n02/images": "train n02 -"},
    "repeated": {"seg_train/seg_train/sea": "train sea -", "seg_test/seg_test/sea": "test sea -"},
    "a class called train": {"bus": "- bus -", "tram": "- tram -", "train": "- train -"},
    "that class in a split": {
        "train/train": "train train -",
        "train/bus": "train bus -",
        "test/bus": "test bus -",
    },
    "a test tube": {"test_tube": "- test_tube -", "flask": "- flask -"},
    "patients": {"patient_01": "- - patient_01", "patient_02": "- - patient_02"},
    "patients in classes": {"sick/case1": "- sick case1", "well/case2": "- well case2"},
    "ids": {"TCGA_CS_4941": "- - TCGA_CS_4941", "TCGA_DU_5849": "- - TCGA_DU_5849"},
    "numbered classes": {"001.Albatross": "- 001.Albatross -", "002.Auklet": "- 002.Auklet -"},
    "containers": {"raw/batch_1": "- - -", "raw/batch_2": "- - -", "photos": "- - -"},
    "two classes of one name": {
        "birds/crane": "- crane (birds) -",
        "birds/owl": "- owl -",
        "machines/crane": "- crane (machines) -",
        "machines/drill": "- drill -",
    },
    "a project above its splits": {
        "data/cells/train": "train - -",
        "data/cells/test": "test - -",
        "": "- - -",
    },
}


@pytest.mark.parametrize("expected", LAYOUTS.values(), ids=LAYOUTS)
def test_folder_names_give_the_split_the_class_and_the_series(expected):
    assert meanings(expected) == expected


def test_the_figures_of_a_repository_are_no_class_but_a_rare_class_is():
    assert meanings(["PetData/cat", "PetData/dog"] * 20 + ["logo"])["logo"] == "- - -"
    assert meanings(["good/monday", "good/friday"] * 20 + ["cracked"])["cracked"] == "- cracked -"


def test_cities_that_no_two_splits_share_are_no_classes():
    found = meanings(["train/ulm", "train/jena", "val/lindau"], has_masks=True)

    assert found["val/lindau"] == "val - lindau"


@given(st.text(st.characters(codec="utf-8", exclude_characters="/\0"), max_size=20))
def test_any_class_name_is_kept_as_it_is(text):
    assume(NEVER_CLASSES.isdisjoint(words(text)))
    folder = f"train/<{text}>"

    assert meanings([folder, "train/cat"], choice="folders")[folder] == f"train <{text}> -"


def test_an_ambiguous_layout_says_so_and_one_option_gives_the_other_reading(folder):
    folder.add("patient1/a.png", "patient2/b.png").load()
    assert "labels='folders'" in folder.notes

    assert folder.load(labels="folders").values("ground_truth.label") == ["patient1", "patient2"]
    assert folder.add("patient3/c.png").load().count("ground_truth") == 3
    with pytest.raises(el.InputError, match="names no format and no column"):
        folder.load(labels="nonsense")


def test_a_folder_called_train_can_be_made_a_split(folder):
    folder.add("bus/a.png", "train/b.png").load()
    assert "labels='none'" in folder.notes

    assert folder.load(labels="none").values(["tags", "ground_truth"]) == ([[], ["train"]], [None, None])


@pytest.mark.parametrize(
    ("prefixes", "expected"),
    [
        (["0001TP_0", "Seq05VD_f"], ["0001TP", "Seq05VD"]),
        (["IMG_"], []),
        (["a", "b"], []),
        (["cat/cat_", "dog/Dog_"], []),
        (["glioma/Tr-gl_", "meningioma/Tr-me_"], []),
    ],
)
def test_names_give_a_series_unless_that_repeats_the_class(folder, prefixes, expected):
    folder.add(*(f"{prefix}{number}.png" for prefix in prefixes for number in range(6))).load()

    assert sorted(set(folder.values("series").values()) - {None}) == expected


def test_camvids_validation_split_is_found_to_share_its_drive_with_training(pack, delete_new_datasets):
    dataset = Folder(pack("camvid")).load()
    suggested = usual_comparison(dataset)
    assert suggested == {"view_b": "val", "against": "train", "unit": "series"}
    verdict = el.compare(dataset, **suggested).verdict
    assert verdict.startswith("val overlaps with train: all its images come from one series, which is")
