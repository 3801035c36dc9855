"""`eigenlens open` on a new folder, until the App answers and until eigen-images show in Chromium."""

import subprocess
import sys
import time
from collections.abc import Iterator

import fiftyone as fo

from eigenlens.plugin.folders.load import load_dataset
from support.browser import App, chromium
from support.commands import ask_app, serving

from ._harness import images_in, measure, pack

SHOWN = "document.querySelector('[data-cy=eigenlens-card] img')?.complete"


def run() -> Iterator[str]:
    """Time both beside a process that only imports the folder. The browser shares the cores."""
    folder = pack("cifar10")
    images_in(folder)
    if folder.name in fo.list_datasets():
        fo.delete_dataset(folder.name)
    program = "import sys, eigenlens; eigenlens.load_folder(sys.argv[1])"
    bare = measure(lambda: subprocess.run([sys.executable, "-c", program, folder], check=True)).seconds
    load_dataset(str(folder)).delete()
    yield f"A bare load_folder process on 50,000 images: {bare:.1f} s"

    with chromium() as browser:
        app, start = App(None, browser), time.perf_counter()
        with serving("open", folder) as (_, port, _):
            ask_app(port, "/")
            answers = time.perf_counter() - start
            app.page.goto(f"http://127.0.0.1:{port}")
            app.page.wait_for_function(SHOWN)
            shown = time.perf_counter() - start
    load_dataset(str(folder)).delete()
    yield f"The App answers: {answers:.1f} s, {answers / bare:.1f}× that"
    yield f"Eigen-images show: {shown:.1f} s, {shown / bare:.1f}× that"
