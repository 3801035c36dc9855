"""Find a Chromium for the browser tests, installing one if need be."""

import os
import shutil
import subprocess
import sys
from functools import cache

SETTING = "EIGENLENS_CHROMIUM"
USUAL = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    "/opt/google/chrome/chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
]
# Asked of another process, because Playwright cannot start inside a running Playwright.
PLAYWRIGHT_PATH = """
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    print(playwright.chromium.executable_path)
"""


@cache
def find_chromium() -> str:
    if chosen := os.environ.get(SETTING):
        if found := _first_working(chosen):
            return found
        raise RuntimeError(f"{SETTING} is {chosen!r}, which does not run. Correct it or unset it.")
    if found := _first_working(*USUAL) or _from_playwright() or _from_apt():
        return found
    raise RuntimeError(
        "The browser tests need Chromium or Chrome, and none could be found or installed. Do one of these:\n"
        "  - Debian: sudo apt-get install chromium\n"
        "  - macOS: brew install --cask google-chrome\n"
        f"  - Anywhere: {sys.executable} -m playwright install --with-deps chromium\n"
        f"  - Set {SETTING} to a browser that you have."
    )


def _first_working(*names):
    # Running it rules out Ubuntu's stub for a missing snap, and a download that lacks its libraries.
    for path in filter(None, map(shutil.which, names)):
        if subprocess.run([path, "--version"], capture_output=True).returncode == 0:
            return path
    return None


def _from_playwright():
    path = subprocess.run(
        [sys.executable, "-c", PLAYWRIGHT_PATH], capture_output=True, text=True
    ).stdout.strip()
    if not _first_working(path):
        subprocess.run(
            [sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"], stdout=sys.stderr
        )
    return _first_working(path)


def _from_apt():
    if shutil.which("apt-get") and os.geteuid() == 0:
        environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        for command in (["update"], ["install", "--yes", "--no-install-recommends", "chromium"]):
            subprocess.run(["apt-get", "-qq", *command], env=environment, stdout=sys.stderr)
    return _first_working("chromium")


if __name__ == "__main__":
    try:
        print(f"Browser tests use {find_chromium()}")
    except RuntimeError as error:
        sys.exit(str(error))
