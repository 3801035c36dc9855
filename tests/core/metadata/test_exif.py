from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PIL.ExifTags import GPS
from PIL.TiffImagePlugin import IFDRational

from eigenlens.plugin.core.metadata.countries import country_at
from eigenlens.plugin.core.metadata.exif import Exif, read_exif, read_exifs, season, time_of_day
from eigenlens.plugin.core.runtime.progress import silent
from support.photos import LIMA, OSLO, SYDNEY, write_photo


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif"])
def test_every_format_gives_the_same_answer_under_a_wrong_name(tmp_path, suffix):
    path = write_photo(tmp_path / f"photo{suffix}", "2021:07:04 18:30:59", LIMA).rename(tmp_path / "猫.bmp")

    assert read_exif(str(path)) == ("Acme Pinhole", datetime(2021, 7, 4, 18, 30, 59), pytest.approx(LIMA))


def test_heic_is_read(tmp_path):
    with Image.open(write_photo(tmp_path / "photo.jpg", "2021:07:04 18:30:59", OSLO)) as photo:
        pytest.importorskip("pillow_heif").from_pillow(photo).save(tmp_path / "photo.heic")

    assert read_exif(str(tmp_path / "photo.heic")) == read_exif(str(tmp_path / "photo.jpg"))


@given(st.floats(-180, 180), st.floats(0.01, 90), st.sampled_from([1, -1]))
def test_any_place_comes_back(tmp_path_factory, longitude, latitude, sign):
    path = write_photo(tmp_path_factory.getbasetemp() / "place.jpg", place=(longitude, sign * latitude))

    assert read_exif(str(path)).place == pytest.approx((longitude, sign * latitude), abs=1e-6)


@pytest.mark.parametrize(
    "nonsense",
    [
        dict(time="0000:00:00 00:00:00"),
        dict(time="    :  :     :  :  "),
        dict(place=(0, 0)),
        dict(place=(10, 95)),
        dict(place=OSLO, gps={GPS.GPSStatus: "V"}),
        dict(place=OSLO, gps={GPS.GPSLatitudeRef: ""}),
        dict(place=OSLO, gps={GPS.GPSLatitude: (IFDRational(0, 0),) * 3}),
    ],
)
def test_nonsense_is_missing_and_costs_nothing_else(tmp_path, nonsense):
    assert read_exif(str(write_photo(tmp_path / "photo.jpg", **nonsense))) == Exif("Acme Pinhole")


@pytest.mark.parametrize(
    ("make", "model", "camera"),
    [
        ("NIKON CORPORATION", "NIKON D90", "NIKON D90"),
        ("Apple ", "", "Apple"),
        ("", "X\0\0", "X"),
        ("", "", None),
    ],
)
def test_a_camera_is_named_once(tmp_path, make, model, camera):
    assert read_exif(str(write_photo(tmp_path / "photo.jpg", make=make, model=model))).camera == camera


def test_a_bad_file_fails_alone(tmp_path):
    good = write_photo(tmp_path / "good.jpg")
    (tmp_path / "cut.jpg").write_bytes(good.read_bytes()[:30])
    Image.new("L", (4, 4)).save(tmp_path / "plain.bmp")
    names = ["gone.jpg", "good.jpg", "cut.jpg", "plain.bmp", "good.jpg"]

    gone, first, cut, plain, second = read_exifs([str(tmp_path / name) for name in names], silent)

    assert "missing" in gone
    assert "truncated" in cut
    assert (first, plain, second) == (Exif("Acme Pinhole"), Exif(), Exif("Acme Pinhole"))


def test_seasons_and_times_of_day():
    north, south = (
        [season(datetime(2020, month, 1), side)[:2] for month in range(1, 13)] for side in ("north", "south")
    )
    assert " ".join(north) == "wi wi sp sp sp su su su au au au wi"
    assert south == north[6:] + north[:6]
    times = [time_of_day(datetime(2020, 1, 1, hour)) for hour in (5, 6, 12, 17, 18)]
    assert times == ["night", "morning", "afternoon", "afternoon", "evening"]


@pytest.mark.parametrize(
    ("place", "country"),
    [
        (SYDNEY, "Australia"),
        (LIMA, "Peru"),
        ((7.7900, 48.5720), "France"),  # Strasbourg and Kehl face each other across the Rhine.
        ((7.8100, 48.5720), "Germany"),
        ((105.85, 21.03), "Vietnam"),
        ((104.75, 17.39), "Thailand"),
        ((-40, 30), None),
    ],
)
def test_countries(place, country):
    assert country_at(*place) == country
