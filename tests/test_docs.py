import re
from pathlib import Path

import pytest

import par_ppl as pp

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize(
    "page",
    ["README.md", *(f"docs/{x}.md" for x in ("scorecards", "reference", "writing-models", "diagnostics", "scale"))],
)
def test_the_python_in_the_docs_runs(page, restaurants, corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    restaurants.reviews.to_csv("reviews.csv", index=False)
    names = {"pp": pp, "corpus": corpus}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL):
        exec(block, names)
    assert names["fit"].converged
    assert len(names["fit"].scores())


def test_the_comparatives_page_is_true():
    page, names = (ROOT / "docs/comparatives.md").read_text(encoding="utf-8"), {"pp": pp}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["found"]["preference"].tolist() == ["better", "", "better"]
    [(text, parts)] = re.findall(r"\| part \| (.*?) \|\n(.*?)\n\n", page, re.DOTALL)
    line = pp.comparatives.find(text).iloc[0]
    assert line["subject":"preference"].tolist() == re.findall(r"\| ([^|]*) \|$", parts, re.MULTILINE)
