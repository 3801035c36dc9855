import html
import re

import fiftyone as fo
import numpy as np
import plotly.graph_objects as go
import pytest

import eigenlens as el
from eigenlens.panels.review import ReviewPage
from eigenlens.plugin.analyses.metadata.signals import SignalRun
from eigenlens.plugin.core.runtime.cache import cache_root
from eigenlens.plugin.figures.means import means_figure
from eigenlens.plugin.figures.report import mark_blends, shareable, words_of
from support.datasets import HOSTILE, blobs, dataset_of, write_images
from support.pages import Panel
from support.photos import SYDNEY, write_photo
from support.reports import figures_in, read, rows_in, section_of


def test_a_report_has_every_run_and_what_was_tagged(dataset, tmp_path):
    run = el.compute_eigenimages(dataset, n_components=2, size=8)
    run.name_component("pixel_pc_01", HOSTILE[0])
    el.compute_density_maps(dataset, "objects")
    el.tag_for_removal(dataset.limit(3), reason=HOSTILE[0])
    el.tag_for_removal(dataset.to_patches("objects").limit(2))

    page, _ = read(el.report(dataset, str(tmp_path / "new" / "report.html")))

    assert "could not be drawn" not in page
    assert f"<td>{html.escape(HOSTILE[0])}</td><td>samples</td><td>3</td>" in page
    assert "<td>No reason given</td><td>labels in objects</td><td>2</td>" in page
    assert HOSTILE[0] not in page
    galleries = [figures_in(section_of(page, key))[0] for key in ("density", "pixel_pc")]
    assert [len(gallery["layout"]["images"]) for gallery in galleries] == [2, 4]
    assert page.count("<img ") == 3 + 2 + 4 * 2 * 6


def test_without_thumbnails_no_picture_can_be_of_one_sample(dataset, tmp_path):
    dataset.set_values("pair", [f"pair {number // 2}" for number in range(80)])
    el.compute_mean_images(dataset, group_by="pair", size=8)
    el.compute_density_maps(dataset.limit(4), "objects", group_by="number")
    el.tag_for_removal(dataset.limit(3))

    page, _ = read(el.report(dataset, tmp_path / "report.html", thumbnails=False))

    assert "Run mean" in page
    assert "data:image" not in page
    assert "heatmap" not in page


def test_only_pictures_that_blend_many_survive():
    figure = means_figure(["many", "few", "unknown"], [20, 19, 99], np.zeros((3, 4, 4, 1)))
    figure = mark_blends(figure.add_trace(go.Image(z=np.zeros((4, 4, 3), np.uint8))), [20, 19])

    shared = shareable(figure, thumbnails=False)

    assert [image["x"] for image in shared["layout"]["images"]] == [0]
    assert [trace["type"] for trace in shared["data"]] == ["scatter"]


def test_no_path_or_coordinate_gets_in(tmp_path):
    paths = [write_photo(tmp_path / f"{n}.jpg", "2020:01:15 23:00:00", SYDNEY) for n in range(4)]
    dataset = dataset_of([*paths, tmp_path / "gone.jpg"], tags=[["/secret/tag"]] * 5, latitude=[-33.8568] * 5)
    dataset.name = f"photos in {tmp_path}/all"
    el.compute_exif(dataset, locations=True)
    el.compute_mean_images(dataset, group_by="latitude", size=8)
    el.tag_for_removal(dataset.limit(1), reason=f"copy of {paths[1]}")
    el.tag_for_removal(dataset.limit(2), reason="latitude: -33.8568")

    page, _ = read(el.report(dataset, tmp_path / "report.html"))

    assert "Australia" in page
    assert "copy of …/1.jpg" in page
    assert not re.search(rf"{re.escape(str(tmp_path.parent))}|secret|33\.[89]|151\.2", page)


PATHS = [
    "/srv/Ann's scans/猫 1/m.pt",
    r"C:\Users\ann\a.png",
    r"\\server\share\b.png",
    "~/scans/c.png",
    "s3://bucket/key/d.png",
]
LEAKS = {
    **{f"see {path}: missing": f"see …/{re.split(r'[/\\]', path)[-1]}: missing" for path in PATHS},
    "beside /srv/Ann's scans/e.png": "beside …/e.png",
    "latitude: 48.8 to 48.9": "Left out, as it may give coordinates",
    **{text: text for text in ("cat /dog/bird", "12.125 30.250", "/m/01g317", "90° N")},
}


def test_a_reason_loses_the_dataset_s_folders_and_coordinates_and_nothing_else(dataset, tmp_path):
    dataset.add_sample_field("latitude", fo.FloatField)
    dataset.set_values("original", PATHS * 16)
    for number, reason in enumerate(LEAKS):
        el.tag_for_removal(dataset.match({"number": number}), reason)

    page, _ = read(el.report(dataset, tmp_path / "report.html"))

    assert {row[0] for row in rows_in(page) if row[1] == "samples"} == set(LEAKS.values())


def test_groups_lose_their_folders_and_classes_stay_as_they_are(dataset, tmp_path):
    classes = ["cat /dog", "0.125 0.250"]
    dataset.set_values("parity.label", classes * 40)
    dataset.set_values("video_path", [f"/secret/day {number // 20}/clip.mp4" for number in range(80)])
    dataset.set_values("gps", [f"{48 + number % 2}.8584" for number in range(80)])
    el.compute_mean_images(dataset, "parity", size=8)
    el.compute_mean_images(dataset, "video_path", size=8, key="clips")
    el.compute_density_maps(dataset, "objects", group_by="video_path")
    el.compare(dataset, "parity=cat /dog", unit="video_path", size=8)
    el.compare(dataset, "gps=48.8584", size=8, key="north")
    el.load_run(dataset, "mean").add_note(f"Free some space in {cache_root()}/hub.")
    el.tag_for_removal(dataset.limit(1), " and ".join(classes))

    page, figures = read(el.report(dataset, tmp_path / "report.html"))

    assert str(cache_root()) not in page
    assert not re.search(r"secret|day \d|48\.8584|could not be drawn", page)
    assert sorted(figures[0]["layout"]["yaxis"]["ticktext"]) == sorted(classes)
    means, clips = (figures_in(section_of(page, key))[0]["data"][0] for key in ("mean", "clips"))
    assert means["hovertext"] == sorted(classes)
    assert len(set(clips["hovertext"])) == 4
    assert "cat /dog overlaps with" in page
    assert "<td>cat /dog and 0.125 0.250</td>" in page


PEOPLE = ["Quentin Oyelaran-Fitzwilliam 1970", "Quentin Oyelaran-Fitzgerald 1981", "Zoë_Müller", "Brzezinski"]
TRACES = "quentin|oyelaran|fitz|müller|brzez|clinic"


def said_in(path):
    page, figures = read(path)
    return html.unescape(re.sub(r"data:image[^\"]+|<script.*?</script>", "", page, flags=re.S)) + words_of(
        figures
    )


def test_without_thumbnails_no_patient_s_folder_is_named(tmp_path, delete_new_datasets):
    for number, person in enumerate(PEOPLE):
        images = blobs(30 if number else 8, seed=number)
        images[:, 18:] *= number > 0
        write_images(tmp_path / "Clinic" / person, images)
    dataset = el.load_folder(tmp_path / "Clinic", labels="folders")
    dataset.set_values("tags", [[("train", "test")[row % 2]] for row in range(len(dataset))])
    [group, *_] = el.find_edge_cases(dataset, unit="folder").groups
    el.compute_mean_images(dataset, size=8)
    el.compute_mean_images(dataset, "folder", size=8, key="by_person")
    el.compare(dataset, "test", unit="folder", size=8)
    el.compare(dataset, f"folder={PEOPLE[0]}", size=8, key="Brzezinski")
    el.tag_for_removal(dataset.match({"edge_group": 1}), group.reason)
    el.tag_for_removal(dataset, f"zoë müller withdrew; see {tmp_path}/Clinic/{PEOPLE[3]}")

    shared = said_in(el.report(dataset, tmp_path / "shared.html", thumbnails=False))
    named = said_in(el.report(dataset, tmp_path / "named.html", thumbnails=False, keep_names=True))

    assert re.findall(TRACES, shared, re.IGNORECASE) == []
    assert "could not be drawn" not in shared
    assert len(set(re.findall(r"All from folder (\[folder \d\])\. Black at the bottom", shared))) == 1
    assert "train" in shared
    assert all(person in named for person in PEOPLE)


def test_without_thumbnails_no_value_of_a_personal_field_is_given(dataset, tmp_path):
    dataset.set_values("who", [PEOPLE[number % 2] for number in range(80)])
    dataset.set_values("record", [f"clinic-{number // 2}" for number in range(80)])
    dataset.set_values("subject", [700 + number % 4 for number in range(80)])
    dataset.set_values("person", [fo.Classification(label=PEOPLE[3])] * 80)
    el.compare(dataset, f"who={PEOPLE[0]}", unit="subject", size=8)
    el.compare(dataset.limit(40), dataset.skip(40), unit="subject", size=8, key="halves")
    el.compute_mean_images(dataset, "subject", size=8, key="by_subject")
    el.compute_mean_images(dataset, "parity", size=8)
    dataset.set_values("gone", ["Clinic East", "Clinic West"] * 40)
    el.compute_mean_images(dataset, "gone", size=8, key="by_deleted_field")
    dataset.delete_sample_field("gone")
    el.tag_for_removal(dataset.limit(1), "as clinic-17 and subject 702")

    path = el.report(dataset, tmp_path / "report.html", thumbnails=False)

    assert re.findall(rf"{TRACES}|(?<![\d.,])70[0-3]\b", said_in(path), re.IGNORECASE) == []
    assert "as [record 1] and subject [name]" in said_in(path)
    *_, means = read(path)[1]
    assert (means["data"][0]["hovertext"], len(means["layout"]["images"])) == (["even", "odd"], 2)


def test_the_rows_about_copies_are_in_the_report(blob_paths, tmp_path):
    dataset = dataset_of([blob_paths[0]] * 2, tags=[["train"], ["test"]])
    el.find_copies(dataset)

    page, _ = read(el.report(dataset, tmp_path / "report.html"))

    titles = [section["title"] for section in Panel(ReviewPage, dataset).all("section")]
    assert len(titles) == 2
    assert all([title, "1", "2"] in rows_in(page) for title in titles)


def test_a_run_that_cannot_draw_itself_sinks_nothing(dataset, tmp_path, monkeypatch):
    el.compute_signals(dataset.limit(5))
    el.compute_exif(dataset.limit(5))
    el.compute_density_maps(dataset, "objects")
    dataset.delete_sample_fields(el.load_run(dataset, "exif").fields)
    monkeypatch.setattr(SignalRun, "figure", lambda run: (tmp_path / "secret").read_text())

    page, _ = read(el.report(dataset, tmp_path / "report.html"))

    assert "because of a FileNotFoundError" in page
    assert "have been deleted" in page
    assert "secret" not in page
    assert len(figures_in(section_of(page, "density"))[0]["layout"]["images"]) == 2


def test_no_file_is_overwritten_unasked(dataset, tmp_path):
    path = tmp_path / "report.html"
    with pytest.raises(el.InputError, match="cannot be written"):
        el.report(dataset, path, progress=lambda *_: path.write_text("mine"))
    with pytest.raises(el.InputError, match="already exists"):
        el.report(dataset, path)
    with pytest.raises(el.InputError, match="does not name an HTML file"):
        el.report(dataset, dataset.first().filepath, overwrite=True)
    assert path.read_text() == "mine"

    with pytest.warns(UserWarning, match="whole dataset"):
        el.report(dataset.limit(1), path, overwrite=True)
    assert "80 samples" in read(path)[0]


def test_cancelling_leaves_no_file(dataset, tmp_path):
    def cancel(stage, done):
        if done > 0:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        el.report(dataset, tmp_path / "report.html", progress=cancel)
    assert not list(tmp_path.iterdir())
