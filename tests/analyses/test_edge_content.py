"""Subjects, labels, spots and stamps, on real photos and scans."""

from pathlib import Path

import fiftyone as fo
import huggingface_hub
import numpy as np
import pytest
from PIL import Image, ImageDraw

import eigenlens as el
from eigenlens.plugin.analyses.edge_cases import find
from eigenlens.plugin.core.edge_cases.embedder import BACKBONE
from eigenlens.plugin.core.runtime.progress import silent
from eigenlens.plugin.workflows.updates import refresh_usual
from support.datasets import HOSTILE, blobs, dataset_of, write_images


def with_footer(path, folder, number):
    image = Image.open(path).convert("RGB")
    draw, (width, height) = ImageDraw.Draw(image), image.size
    draw.rectangle([0, 0.9 * height, width, height], "white")
    draw.text(
        (width / 2, 0.95 * height),
        f"stock.example {4711 * number}",
        "black",
        anchor="mm",
        font_size=height / 16,
    )
    image.save(saved := folder / f"{number}.jpg")
    return saved


@pytest.fixture(scope="module")
def scraped(pack, tmp_path_factory):
    """Flowers in their classes, with six footers, six X-rays, and one sunflower among the roses."""
    flowers, folder = sorted(pack("flowers").glob("*/*.jpg")), tmp_path_factory.mktemp("footers")
    labels = [path.parent.name.replace("roses", HOSTILE[0]) for path in flowers]
    kinds = ["footer" if at % 25 == 3 else None for at in range(len(flowers))]
    paths = [with_footer(path, folder, at) if kinds[at] else path for at, path in enumerate(flowers)]
    wrong = labels.index("sunflowers") + 1
    labels[wrong], kinds[wrong] = HOSTILE[0], "wrong"
    scans = sorted(pack("chest-xray").rglob("*.jpg"))[::50][:6]
    dataset = dataset_of([*paths, *scans], kind=[*kinds, *["scan"] * 6])
    dataset.set_values("ground_truth", [fo.Classification(label=label) for label in [*labels, *labels[::25]]])
    return el.find_edge_cases(dataset)


def of_kind(run, kind):
    return run.dataset.match({"kind": kind})


def test_off_topic_images_are_flagged_though_they_are_alike(scraped):
    scans = of_kind(scraped, "scan")
    assert min(scans.values("edge_subject")) > scraped.threshold
    nearest = scraped.nearest_ordinary(scans.values("id"))
    assert scraped.dataset.select([*nearest[scans.first().id]]).distinct("edge_reason") == []
    assert [len(each) for each in nearest.values()] == [3] * 6


def test_a_wrong_label_is_flagged_with_the_class_that_it_resembles(scraped):
    wrong = of_kind(scraped, "wrong").first()
    assert wrong.edge_resembles == "sunflowers"
    assert wrong.edge_reason == f"Looks like sunflowers, but is labelled {HOSTILE[0]}"
    assert len(of_kind(scraped, None).exists("edge_reason")) <= 5


def test_a_footer_is_a_group_and_its_heatmaps_show_where(scraped):
    [group] = [group for group in scraped.groups if group.kind == "stamp"]
    members = scraped.dataset.match({"edge_group": group.value})
    assert group.reason == "The same text or banner at the bottom"
    assert members.count_values("kind") == {"footer": 6}
    assert all(heat.max(axis=1).argmax() > 0.85 * len(heat) for heat in members.values("edge_map.map"))
    assert not scraped.dataset.exists("edge_reason", False).exists("edge_map")


def test_apply_repeats_every_field_and_needs_no_labels(scraped):
    paths = scraped.dataset.values("filepath")
    again, bare = dataset_of(paths), dataset_of(paths[:20])
    again.set_values("ground_truth", scraped.dataset.values("ground_truth"))

    run = scraped.apply(again)
    scraped.apply(bare)

    for field in ("edge_score", "edge_look", "edge_subject", "edge_spot"):
        np.testing.assert_allclose(again.values(field), scraped.dataset.values(field), atol=0.02)
    for field in ("edge_group", "edge_reason", "edge_resembles"):
        assert again.values(field) == scraped.dataset.values(field)
    assert run.groups == scraped.groups
    assert (bare.count("edge_subject"), bare.count("edge_resembles")) == (20, 0)


def test_crops_are_checked_against_their_own_labels(scraped):
    dataset = dataset_of(scraped.dataset.values("filepath")[:150])
    labels = scraped.dataset.values("ground_truth.label")[:150]
    objects = [[fo.Detection(label=label, bounding_box=[0, 0, 1, 1])] for label in labels]
    dataset.set_values("objects", [fo.Detections(detections=each) for each in objects])

    el.find_edge_cases(dataset, patches_field="objects")

    wrong = scraped.dataset.values("kind").index("wrong")
    assert dataset.values("objects.detections.edge_resembles")[wrong] == ["sunflowers"]
    [first] = el.next_to_review(dataset, 1)
    assert first.objects.edge_score == dataset.bounds("objects.detections.edge_score")[1]


def test_the_heatmap_of_a_real_defect_peaks_in_its_mask(pack):
    tiles = pack("tiles") / "images"
    defective = [
        sorted((tiles / kind).glob("exp4*"))[at] for kind in ("crack", "blowhole") for at in range(4)
    ]
    dataset = dataset_of([*defective, *sorted((tiles / "free").glob("exp4*"))[:120]])

    el.find_edge_cases(dataset)

    hits = []
    for path, heat in zip(
        *dataset.limit(8).exists("edge_map").values(["filepath", "edge_map.map"]), strict=True
    ):
        mask = Image.open(pack("tiles") / "masks" / Path(path).relative_to(tiles).with_suffix(".png"))
        hits.append(np.ravel(mask.convert("L").resize(heat.shape))[heat.argmax()] > 0)
    assert sum(hits) >= max(3, 0.7 * len(hits))
    assert len(dataset.skip(8).exists("edge_map")) <= 0.05 * 120


def test_blank_images_are_reported_though_they_are_the_majority(tmp_path):
    images = blobs(40)
    images[:26] = np.random.default_rng(0).integers(0, 5, images[:26].shape)
    images[0] = 255
    dataset = dataset_of(write_images(tmp_path, images))

    run = el.find_edge_cases(dataset)

    assert (run.groups[0].kind, run.groups[0].count) == ("blank", 26)
    assert [reason.split(" (")[0] for reason in dataset.values("edge_reason")[:2]] == [
        "Blank",
        "Nearly black",
    ]


def test_the_quick_score_comes_first_and_a_survey_completes_it(dataset, monkeypatch):
    dataset.delete_samples(dataset.skip(24))
    monkeypatch.setattr(find, "WORTH_SHOWING_EARLY", 0)

    def cancel(stage, done):
        if stage == "Seeing what images show":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        el.find_edge_cases(dataset, progress=cancel)
    assert (dataset.count("edge_score"), dataset.count("edge_subject")) == (len(dataset), 0)
    assert "quick score" in el.load_run(dataset, "edge").notes[-1]

    assert "as it had been stopped" in refresh_usual(dataset, "edge", silent)
    with pytest.raises(KeyboardInterrupt):
        el.find_edge_cases(dataset, progress=cancel)
    assert dataset.count("edge_subject") == len(dataset)

    run = el.find_edge_cases(dataset, key="early")
    assert dataset.values("early_score") == dataset.values("edge_score")
    assert (run.is_unfinished, set(run.changes().edited)) == (False, set())


def test_without_the_second_download_it_says_what_it_misses(dataset, monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError

    dataset.delete_samples(dataset.skip(24))
    el.find_edge_cases(dataset)
    cached = huggingface_hub.try_to_load_from_cache
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", refuse)
    monkeypatch.setattr(
        huggingface_hub,
        "try_to_load_from_cache",
        lambda name, *a, **k: BACKBONE not in name and cached(name, *a, **k),
    )

    run = el.find_edge_cases(dataset).apply(dataset)

    assert "wrong labels, small defects and stamps are mostly missed" in run.notes[-1]
    assert (dataset.count("edge_look"), dataset.count("edge_subject")) == (len(dataset), 0)
    assert len(el.next_to_review(dataset)) == 10


def test_the_queue_holds_no_state_and_offers_only_what_is_undecided_and_in_the_view(scraped):
    dataset = scraped.dataset.clone()
    first = el.next_to_review(dataset).values("id")
    assert first == el.next_to_review(dataset).values("id")
    assert first[0] == el.extremes(dataset, "edge_score", count=1).first().id
    assert not dataset.count_sample_tags()

    scans = dataset.match({"kind": "scan"}).values("id")
    dataset.select(scans[:2]).tag_samples("remove")
    dataset.delete_samples(scans[2])
    assert set(el.next_to_review(dataset, 3).values("id")) == set(scans[3:])
    assert el.next_to_review(dataset.match({"kind": "footer"}), 50).count_values("kind") == {"footer": 6}

    el.tag_to_keep(dataset.match_tags("remove", bool=False))
    assert len(el.next_to_review(dataset)) == 0


def test_the_queue_asks_for_a_run(dataset, scraped):
    with pytest.raises(el.InputError, match="Call find_edge_cases"):
        el.next_to_review(dataset)
    with pytest.raises(el.InputError, match="Choose one of: edge"):
        el.next_to_review(scraped.dataset, key="other")
