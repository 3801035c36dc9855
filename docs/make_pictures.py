"""Take the manual's screenshots, from the demo data: `python docs/make_pictures.py`."""

import atexit
import re
import sys
from pathlib import Path

DOCS = Path(__file__).parent
sys.path.insert(0, str(DOCS.parent / "tests"))

from support.sandbox import Sandbox  # noqa: E402


def main() -> None:
    """Analyse the demo in a database of its own, and photograph each panel."""
    from PIL import Image

    import eigenlens as el
    from eigenlens.plugin.cli.demo.dataset import make_demo
    from eigenlens.plugin.core.runtime.progress import silent
    from support.browser import App, served_app

    dataset = make_demo(silent)
    print(el.survey(dataset))
    el.compare(dataset, "ground_truth=tumour", unit="patient")
    first_clicks = {
        "overview": None,
        "review": "Next group",
        "components": "PC 11, lowest first",
        "density": re.compile("tumour"),
        "means": re.compile("tumour"),
        "compare": None,
        "metadata": None,
    }
    with served_app() as served:
        for position, (panel, click) in enumerate(first_clicks.items()):
            app = App(*served, theme="dark" if position < 4 else "light")
            app.open(dataset, panel)
            if panel == "compare":
                app.choose("Run", "compare: comparison")
            if click:
                app.click(click)
            app.page.wait_for_timeout(5000)  # For the grid's tiles, and for what a page works out later.
            path = DOCS / "pictures" / f"{panel}.webp"
            app.page.screenshot(path=(shot := sandbox.folder / "shot.png"))
            Image.open(shot).save(path, quality=85)
            app.close()


if __name__ == "__main__":
    sandbox = Sandbox()
    atexit.register(sandbox.close)
    sandbox.start_database()
    main()
