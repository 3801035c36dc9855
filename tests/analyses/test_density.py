import fiftyone as fo
import numpy as np
import pytest
from fiftyone import ViewField as F
from PIL import Image

import eigenlens as el
from support.datasets import HOSTILE, dataset_of, snapshot
from support.labelled import camvid, coco_boxes
from support.rasters import box_coverage, mask_coverage

FRAME = (0, 0, 1, 1)
NAN = float("nan")


def labelled(*labels, **columns):
    return dataset_of([f"/missing/{number}.jpg" for number in range(len(labels))], truth=labels, **columns)


def boxes(*pairs):
    return fo.Detections(detections=[fo.Detection(label=name, bounding_box=box) for name, box in pairs])


def assert_same(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=2e-4, rtol=1e-5)


def lower_share(coverage):
    return coverage[len(coverage) // 2 :].sum() / coverage.sum()


def test_boxes_and_masks_are_mapped_and_malformed_ones_reported(tmp_path):
    mask, box, size = np.random.default_rng(0).random((7, 9)) < 0.5, [0.7, -0.1, 0.45, 0.5], (12, 20)
    Image.fromarray(mask.astype(np.uint8) * 255).save(tmp_path / "mask.png")
    (tmp_path / "damaged.png").write_bytes((tmp_path / "mask.png").read_bytes()[:50])
    good = [
        fo.Detection(label="box", bounding_box=box),
        fo.Detection(bounding_box=[0.51, 0.51, 0.001, 0.002]),
        fo.Detection(label="stored", bounding_box=box, mask=mask),
        fo.Detection(label="on disk", bounding_box=box, mask_path=str(tmp_path / "mask.png")),
    ]
    bad = [
        *(
            fo.Detection(bounding_box=b)
            for b in ([], [0, 0, 1], [0, 0, 0, 1], [NAN, 0, 1, 1], [9, 9, 20, 20])
        ),
        fo.Detection(bounding_box=box, mask=mask & False),
        *(fo.Detection(bounding_box=box, mask_path=str(tmp_path / name)) for name in ("gone", "damaged.png")),
    ]
    dataset = labelled(fo.Detections(detections=bad), None, fo.Detections(detections=good), fo.Detections())

    run = el.compute_density_maps(dataset, "truth", size=size)

    assert_same(run.maps["box"], box_coverage(box, size))
    assert run.maps["(no label)"].mean() == pytest.approx(0.001 * 0.002, rel=1e-3)
    assert_same(run.maps["stored"], mask_coverage(mask, box, size))
    assert_same(run.maps["on disk"], run.maps["stored"])
    assert set(run.skipped) == {label.id for label in bad}
    assert dataset.values("density_rarity") == [None, None, pytest.approx(0), None]


def test_polylines_and_keypoints():
    def square(low, high):
        return [(low, low), (high, low), (high, high), (low, high)]

    polylines = [
        fo.Polyline(label="ring", points=[square(0.25, 1.5), square(0.5, 0.75)], filled=True),
        fo.Polyline(label="line", points=[[(0.1, 0.3), (1.0, 0.3)]]),
        fo.Polyline(label="outline", points=[square(0.1, 0.9)], closed=True),
        fo.Polyline(label="flat", points=[[(0, 0), (1, 0), (0.5, 0)]], filled=True),
        fo.Polyline(label="empty"),
    ]
    keypoints = [
        fo.Keypoint(label="pose", points=[(0.1, 0.6), (0.2, 0.7), (NAN, NAN), (1, 1), (1.2, 0)]),
        fo.Keypoint(label="hidden", points=[(NAN, NAN)]),
    ]
    dataset = labelled(fo.Polylines(polylines=polylines), poses=[fo.Keypoints(keypoints=keypoints)])

    lines = el.compute_density_maps(dataset, "truth", size=4)
    points = el.compute_density_maps(dataset, "poses", size=4, key="pose")

    np.testing.assert_allclose(
        lines.maps["ring"], [[0, 0, 0, 0], [0, 1, 1, 1], [0, 1, 0, 1], [0, 1, 1, 1]], atol=1e-5
    )
    assert lines.maps["line"].tolist() == [[0] * 4, [1] * 4, [0] * 4, [0] * 4]
    assert lines.maps["outline"].tolist() == [[1] * 4, [1, 0, 0, 1], [1, 0, 0, 1], [1] * 4]
    assert points.maps["pose"].tolist() == [[0] * 4, [0] * 4, [2, 0, 0, 0], [0, 0, 0, 1]]
    assert (len(lines.skipped), len(points.skipped)) == (2, 1)
    assert points.fields == ["pose_rarity", "poses.keypoints.pose_rarity"]


@pytest.mark.parametrize("kind", ["stored", "16-bit", "palette", "palette by colour", "RGB", "grey as RGB"])
def test_semantic_masks_of_every_kind(tmp_path, kind):
    indices = np.random.default_rng(0).integers(0, 4, (15, 22), np.uint8)
    colours = np.uint8([[0, 0, 0], [255, 0, 16], [0, 128, 0], [1, 2, 3]])
    palette = Image.fromarray(indices)
    palette.putpalette(colours.tobytes())
    images = {
        "16-bit": Image.fromarray(indices.astype(np.uint16)),
        "RGB": Image.fromarray(colours[indices]),
        "grey as RGB": Image.fromarray(indices).convert("RGB"),
    }
    images.get(kind, palette).save(tmp_path / "mask.png")
    source = {"mask": indices} if kind == "stored" else {"mask_path": str(tmp_path / "mask.png")}
    dataset = labelled(fo.Segmentation(**source), fo.Segmentation(), None)
    values = ["#FF0010", "#008000", "#010203"] if kind in ("RGB", "palette by colour") else [1, 2, 3]
    dataset.mask_targets = {"truth": dict(zip(values, ["cat", "dog", "cat"], strict=True))}

    run = el.compute_density_maps(dataset, "truth", size=(9, 40))

    assert run.counts == {"cat": 1, "dog": 1}
    assert_same(run.maps["cat"], mask_coverage(indices % 2, FRAME, (9, 40)))
    assert_same(run.maps["dog"], mask_coverage(indices == 2, FRAME, (9, 40)))
    assert list(run.skipped) == [dataset.values("id")[1]]
    assert dataset.values("truth.density_rarity") == [pytest.approx(0), None, None]


@pytest.fixture
def street():
    """Cars low in the frame, but for one; a sign on each of the first two, and one far from the third."""
    rows = [[("car", [0.3 + 0.01 * at, 0.7, 0.2, 0.2])] for at in range(7)] + [[("car", [0.8, 0, 0.2, 0.1])]]
    for at, box in enumerate([[0.4, 0.6, 0.1, 0.1], [0.4, 0.65, 0.1, 0.1], [0.4, 0.4, 0.1, 0.1]]):
        rows[at].append((HOSTILE[2], box))
    tags = [["train"]] * 4 + [["train", "val"], ["val"], [], ["val"]]
    return labelled(*(boxes(*row) for row in rows), tags=tags)


def test_the_stray_object_is_the_rarest_and_its_sample_gets_its_score(street):
    run = el.compute_density_maps(street, "truth")

    by_label = street.values("truth.detections.density_rarity")
    assert street.values("density_rarity") == [max(row) for row in by_label]
    assert el.extremes(street, "density_rarity", count=1).first().id == street.last().id
    assert run.neighbours("car") == {HOSTILE[2]: (3, 2)}
    assert_same(run.areas(HOSTILE[2]), [0.01] * 3)
    assert run.ids_in("car", [0.555, 0.5, 0.1, 0.5]) == [street.values("id")[6]]
    assert "&#36;a.b (3)" in [note.text for note in run.figure().layout.annotations]


def test_groups_survive_loading_and_deleting_restores_the_dataset(street):
    before = snapshot(street)
    el.compute_density_maps(street, "truth", "tags", size=16)

    run = el.load_run(street.clone(), "density")

    assert run.groups == ["train", "val"]
    for tag in run.groups:
        cars = street.match_tags(tag).filter_labels("truth", F("label") == "car")
        expected = sum(box_coverage(row[0], (16, 16)) for row in cars.values("truth.detections.bounding_box"))
        assert_same(run.group_maps[tag]["car"], expected)
        assert run.ids_in("car", FRAME, tag) == cars.values("id")
    el.delete_run(street, "density")
    assert snapshot(street) == before


def test_a_rerun_on_a_view_or_on_patches_scores_only_what_it_shows(street):
    el.compute_density_maps(street, "truth")
    signs = street.filter_labels("truth", F("label") != "car")

    for view in (signs, signs.concat(signs), signs.to_patches("truth")):
        run = el.compute_density_maps(view, "truth", "tags", key="density")

        assert run.counts == {HOSTILE[2]: 3}
        assert run.ids_in(HOSTILE[2], FRAME, "train") == signs.values("id")
        assert street.count("density_rarity") == street.count("truth.detections.density_rarity") == 3


def test_frames_are_scored_on_the_video():
    video = fo.Sample("/missing/clip.mp4", metadata=fo.VideoMetadata(total_frame_count=2))
    for number in (1, 2):
        video.frames[number] = fo.Frame(
            filepath=f"/missing/{number}.png", truth=fo.Segmentation(mask=np.eye(2))
        )
    dataset = fo.Dataset()
    dataset.add_sample(video)
    dataset.mask_targets = {"frames.truth": {1: "lane"}}

    run = el.compute_density_maps(dataset.to_frames(), "truth", size=2)

    assert run.maps["lane"].tolist() == [[2, 0], [0, 2]]
    assert dataset.count("frames.density_rarity") == dataset.count("frames.truth.density_rarity") == 2


def test_what_cannot_be_mapped_is_refused(street):
    for view, options, message in [
        (street, {"label_field": "tags"}, "Choose one of: truth"),
        (street, {"label_field": "truth", "group_by": "nothing"}, "does not exist"),
        (street, {"label_field": "truth", "size": 641}, "1 to 640"),
        (street.limit(0), {"label_field": "truth"}, "no labels"),
        (labelled(boxes(("car", [50, 60, 10, 10]))), {"label_field": "truth"}, "shares of the image"),
    ]:
        with pytest.raises(el.InputError, match=message):
            el.compute_density_maps(view, **options)
    street.add_sample_field("density_rarity", fo.FloatField)
    with pytest.raises(el.InputError, match="already exists"):
        el.compute_density_maps(street, "truth")
    assert el.list_runs(street) == []


def test_1200_classes_in_three_groups_at_full_size_take_little_room():
    places = np.random.default_rng(0).uniform(0.05, 0.5, (3, 1200, 4))
    rows = [boxes(*((f"class {at}", box) for at, box in enumerate(row.tolist()))) for row in places]

    run = el.compute_density_maps(labelled(*rows, site=list("abc")), "truth", "site", size=640)

    assert len(run.maps) == 1200
    assert_same(run.group_maps["b"]["class 1199"], box_coverage(places[1, 1199], (640, 640)))
    assert sum(array.nbytes for array in run.body.arrays.values()) < 1e6


def test_in_coco_the_mouse_lies_low_and_the_kite_high(pack):
    run = el.compute_density_maps(coco_boxes(pack("coco-boxes"), {"mouse", "kite"}), "ground_truth")

    assert lower_share(run.maps["mouse"]) > 0.6
    assert lower_share(run.maps["kite"]) < 0.5


def test_real_instance_masks_and_keypoints(pack):
    folder = pack("coco-masks")
    dataset = fo.Dataset.from_dir(
        dataset_type=fo.types.COCODetectionDataset,
        data_path=str(folder / "val2017"),
        labels_path=str(folder / "annotations" / "person_keypoints_val2017.json"),
        label_types=["segmentations", "keypoints"],
        progress=False,
    )
    people = dataset.values("segmentations.detections", unwind=True)
    points = np.concatenate([pose.points for pose in dataset.values("keypoints.keypoints", unwind=True)])

    masks = el.compute_density_maps(dataset, "segmentations")
    poses = el.compute_density_maps(dataset, "keypoints", size=1, key="pose")

    expected = sum(mask_coverage(one.mask, one.bounding_box, (128, 128)) for one in people)
    assert_same(masks.maps["person"], expected)
    assert poses.maps["person"].item() == np.isfinite(points).all(axis=1).sum()


def test_in_camvid_the_sky_is_above_and_the_road_below(pack):
    dataset = camvid(pack("camvid"), step=10)
    masks = np.array([Image.open(path) for path in dataset.values("ground_truth.mask_path")])

    run = el.compute_density_maps(dataset, "ground_truth", "tags")

    assert lower_share(run.maps["sky"]) < 0.05
    assert lower_share(run.maps["road"]) > 0.95
    assert_same(run.maps["pole"], mask_coverage((masks == 2).sum(axis=0), FRAME, (128, 128)))
    has_car = (masks[:, 180:225, :120] == 8).any(axis=(1, 2))
    assert run.ids_in("car", [0, 0.5, 0.25, 0.125]) == np.array(dataset.values("id"))[has_car].tolist()
