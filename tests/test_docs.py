import re
import shlex
from contextlib import redirect_stdout
from pathlib import Path

import pandas as pd
import pytest

import par_ppl as pp
from par_ppl import cli
from par_ppl.grammar import build_parser

ROOT = Path(__file__).parent.parent


def blocks(page, languages):
    return re.findall(rf"```({languages})\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def commands(block):
    """Each one's arguments, and the file that its output goes to."""
    for line in re.findall(r"^par-ppl (.*)", block.replace("\\\n", ""), re.MULTILINE):
        arguments = shlex.split(line.replace("$URL", "reviews.csv"), comments=True)
        yield (arguments[:-2], arguments[-1]) if ">" in arguments else (arguments, "printed.txt")


@pytest.fixture
def names(restaurants, corpus, tmp_path, monkeypatch):
    """In a folder where a simulated file stands in for a download."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    restaurants.reviews.to_csv("reviews.csv", index=False)
    return {"pp": pp, "corpus": corpus}


@pytest.mark.parametrize("page", ["../README", "scorecards", "reference", "writing-models", "diagnostics", "scale"])
def test_the_python_in_the_docs_runs(page, names):
    for _, block in blocks(f"docs/{page}.md", "python"):
        exec(block, names)
    assert names["fit"].converged
    assert len(names["fit"].scores())


@pytest.mark.parametrize(
    ("page", "written"), [("tutorial", "mine.html"), ("quick-start.ko", "music.html"), ("notebooks", "results.xlsx")]
)
def test_a_guide_can_be_followed(page, written, names):
    for language, block in blocks(f"docs/{page}.md", "python|sh"):
        if language == "python":
            exec(block, names)
        for arguments, output in commands(block):
            with Path(output).open("w", encoding="utf-8") as file, redirect_stdout(file):
                assert cli.main(arguments) == 0
    assert Path(written).stat().st_size > 10_000
    if page == "tutorial":
        assert len(pd.read_csv("scores.csv")) == len(pd.read_excel("music.xlsx", "scores", engine="calamine"))


def test_every_command_in_the_docs_is_understood():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    found = [arguments for page in pages for _, block in blocks(page, "sh") for arguments, _ in commands(block)]
    assert len({build_parser().parse_args(arguments).command for arguments in found}) > 10


def test_the_comparatives_page_is_true():
    page, names = (ROOT / "docs/comparatives.md").read_text(encoding="utf-8"), {"pp": pp}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["found"]["preference"].tolist() == ["better", "", "better"]
    [(text, parts)] = re.findall(r"\| part \| (.*?) \|\n(.*?)\n\n", page, re.DOTALL)
    line = pp.comparatives.find(text).iloc[0]
    assert line["subject":"preference"].tolist() == re.findall(r"\| ([^|]*) \|$", parts, re.MULTILINE)
