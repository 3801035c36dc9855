import pytest

from eigenlens.plugin.core.privacy.aliases import Aliases

NAMES = {
    "patient": ["Ann O'Lee", "TCGA_CS_4941", "TCGA_CS_4942", "007", 17, "Zoe\u0308", "王伟", "no"],
    "filepath": ["/srv/Ward B/train/images/bo_berg.png", r"C:\scans\Cy Dahl\1.png"],
}


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("ann o lee, ANN_O_LEE and 007", "[patient 1], [patient 1] and [patient 2]"),
        ("of Ann<br>O'Lee", "of [patient 1]"),
        ("Ann O'L…<br>20", "[patient 1]…<br>20"),
        ("TCGA_CS_…", "[name]_…"),
        ("Zoë", "[patient 1]"),
        ("这是王伟的", "这是[patient 1]的"),
        ("Ward B/bo_berg.png, Cy Dahl", "[folder 1]/[file 1].png, [folder 2]"),
        ("17 images of patient 17", "17 images of patient [name]"),
        ("model='…/Di Eng.pt'", "model='…/[name]'"),
        ("All from mrn Deleted Since. Darker", "All from mrn [name]. Darker"),
        ("The clearest cases in test are<br>of 12.", "The clearest cases in test are<br>of [name]."),
        ("2 units of 'mrn' are on both sides: 007, 9.", "2 units of 'mrn' are on both sides: [name]."),
    ],
)
def test_names_give_way_to_aliases(text, hidden):
    assert Aliases(NAMES).hide(text) == hidden


@pytest.mark.parametrize(
    "text", ["No images in train", "Annual", "0.007 of 1,007", "PC 1", "%{x}<extra></extra>"]
)
def test_other_text_stays(text):
    assert Aliases(NAMES).hide(text) == text
