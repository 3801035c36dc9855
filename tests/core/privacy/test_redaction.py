import pytest

from eigenlens.plugin.core.privacy.redaction import names_coordinates, redact


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("/home/ann/scans/a.png: missing", "…/a.png: missing"),
        ("model='/srv/Ann's scans/猫 1/m.pt'", "model='…/m.pt'"),
        (r"from C:\Users\ann\a.png", "from …/a.png"),
        (r"\\server\share\a.png", "…/a.png"),
        ("~/scans/a.png", "…/a.png"),
        ("s3://bucket/key/a.png", "…/a.png"),
        ("<b>/data/x/a</b>", "<b>…/a</b>"),
        ("at 48.8584, -2.2945.", "at [coordinates]."),
        ("lat=48.8584 lon=2.2945", "lat=[coordinates]"),
        ("48°51'30\"N 2°17'40\"E", "[coordinates] [coordinates]"),
    ],
)
def test_paths_and_coordinates_go(text, redacted):
    assert redact(text) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "timm/resnet18",
        "3/4 and a / b",
        "%{y}/%{x}<extra></extra>",
        "&lt;/script&gt;",
        "0.001 to 0.002",
        "90° turn",
    ],
)
def test_other_text_stays(text):
    assert redact(text) == text


def test_fields_of_coordinates_are_known_by_name():
    assert all(map(names_coordinates, ["lat", "gps_x", "pickupLongitude", "place.LON"]))
    assert not any(map(names_coordinates, ["latency", "flat", "long_side", "laterality"]))
