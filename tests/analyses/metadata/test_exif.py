import json
from datetime import datetime

import fiftyone as fo
import pytest

import eigenlens as el
from support.datasets import dataset_of, snapshot, two_boxes
from support.photos import OSLO, SYDNEY, write_photo


@pytest.fixture
def photos(tmp_path, blob_paths):
    paths = [
        write_photo(tmp_path / "oslo.jpg", "2020:01:15 07:00:00", OSLO),
        tmp_path / "gone.jpg",
        write_photo(tmp_path / "sydney.jpg", "2020:01:15 23:00:00", SYDNEY),
        write_photo(tmp_path / "somewhere.jpg", "2020:07:01 13:00:00"),
        blob_paths[0],
    ]
    return dataset_of(paths, objects=[two_boxes(number) for number in range(5)])


def test_real_photos_give_the_right_times_and_country(pack):
    paths = sorted((pack("formats") / "exif-gps").glob("*.jpg"))
    dataset = dataset_of(paths)

    el.compute_exif(dataset, locations=True)

    for path, sample in zip(paths, dataset, strict=True):
        # The time of capture is in the file twice, as plain text.
        assert path.read_bytes().count(f"{sample.exif_time:%Y:%m:%d %H:%M:%S}".encode()) >= 2
        assert sample.exif_location.point == pytest.approx([11.88, 43.467], abs=0.01)  # Arezzo
    assert dataset.first().exif_time == datetime(2008, 10, 22, 16, 28, 39)
    names = ["country", "camera", "time_of_day", "season"]
    found = [dataset.count_values(f"exif_{name}") for name in names]
    assert found == [{value: 9} for value in ("Italy", "NIKON COOLPIX P6000", "afternoon", "autumn")]


def test_no_position_is_stored_anywhere_by_default(photos):
    run = el.compute_exif(photos)

    assert photos.values("exif_country") == ["Norway", None, "Australia", None, None]
    assert photos.values("exif_season") == ["winter", None, "summer", "summer", None]
    assert photos.values("exif_time_of_day") == ["morning", None, "evening", "afternoon", None]
    assert photos.values("exif_found") == [True, None, True, True, False]
    assert list(run.skipped) == photos.values("id")[1:2]
    assert run.count_unscored() == 0
    assert "northern hemisphere" in run.notes[0]
    assert "exif_country: 50% missing" in [title.text for title in run.figure().layout.annotations]
    assert "151.2" not in json.dumps([photos.to_dict(), vars(run.body)], default=str)


def test_locations_work_with_fiftyone_and_go_when_no_longer_asked_for(photos):
    before = snapshot(photos)
    el.compute_exif(photos, locations=True)
    assert isinstance(photos.first().exif_location, fo.GeoLocation)
    assert photos.geo_near(list(SYDNEY), max_distance=10, create_index=True).values("exif_country") == [
        "Australia"
    ]

    el.compute_exif(photos, countries=False, hemisphere="south")
    assert not {"exif_location", "exif_country"} & {
        *photos.get_field_schema(),
        *photos._sample_collection.find_one(),
    }
    assert photos.values("exif_season")[3] == "winter"

    el.delete_run(photos, "exif")
    assert snapshot(photos) == before


def test_a_run_reads_new_samples_and_other_datasets(photos):
    run = el.compute_exif(photos.limit(1), locations=True)
    run.apply(run.unscored())
    other = dataset_of(photos.values("filepath")[2:3])
    run.apply(other)

    assert photos.values("exif_country")[2] == "Australia"
    assert other.first().exif_location.point == pytest.approx(SYDNEY)


def test_patches_get_their_photos_data_but_no_position(photos):
    patches = photos.to_patches("objects")
    with pytest.raises(el.InputError, match="whole images"):
        el.compute_exif(patches, locations=True)

    run = el.compute_exif(patches)

    assert photos.values("objects.detections.exif_country")[0] == ["Norway"] * 2
    assert len(run.figure().data) == 6
