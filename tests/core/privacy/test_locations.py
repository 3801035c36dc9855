import pytest

from eigenlens.plugin.core.privacy.locations import Locations, names_coordinates


@pytest.mark.parametrize(
    "text",
    [
        "cat /dog",
        "cat /dog or bird /fish",
        "0.125 0.250",
        "timm/resnet18",
        "3/4 and a / b",
        "0.001 to 0.002",
        "90° turn",
        "/m/01g317",
        "https://example.org/a",
    ],
)
def test_other_text_stays(text):
    assert Locations(["/data/a/1.png", "/x.png", "https://host/b/c"]).hide(text) == text


def test_paths_that_end_alike_stay_apart():
    stored = {"groups": ["/a/clip.mp4", "/b/clip.mp4", "/a/clip.mp4"], "note": "in /a/1.png, /b/2.png"}
    assert Locations(stored["groups"]).hide(stored) == {
        "groups": ["…/clip.mp4", "…/clip.mp4 (2)", "…/clip.mp4"],
        "note": "in …/1.png, …/2.png",
    }


def test_fields_of_coordinates_are_known_by_name():
    assert all(map(names_coordinates, ["lat", "gps_x", "pickupLongitude", "place.LON"]))
    assert not any(map(names_coordinates, ["latency", "flat", "long_side", "laterality"]))
