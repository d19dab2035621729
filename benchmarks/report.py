"""The report: how long it takes to make, how large it is, and how soon it opens. Needs chromium on PATH."""

import shutil
import tempfile
import time
from pathlib import Path

from commands import OURS, run
from playwright.sync_api import sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def pages(folder):
    """`analyze` starts with no compiled code, as a new user's does. `report` then has it."""
    for corpus in "hotels", "beer", "cafes_ko":
        with tempfile.TemporaryDirectory() as scratch:
            page, fit = Path(scratch, "page.html"), Path(scratch, "a.fit")
            analyze = [*OURS, "analyze", folder / f"{corpus}.parquet", "--out", page, "--keep-fit", fit]
            (first, peak), (again, _) = run(analyze, scratch), run(analyze, scratch)
            yield {
                "corpus": corpus,
                "analyze, first run, s": first,
                "cached, s": again,
                "peak GB": peak,
                "report, s": run([*OURS, "report", fit, "--out", page], scratch)[0],
                "page, MB": round(page.stat().st_size / 1e6, 1),
                "opens in, s": opening(page),
            }


def opening(page):
    """The median of three new tabs, until the scripts have run and a frame has been drawn."""
    with sync_playwright() as playwright:
        browser, seconds = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET), []
        for _ in range(3):
            tab, began = browser.new_page(), time.perf_counter()
            tab.goto(page.as_uri())
            tab.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            seconds.append(time.perf_counter() - began)
            tab.close()
    return round(sorted(seconds)[1], 2)
