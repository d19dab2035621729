"""Workbooks, read back by another library than wrote them."""

import re
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import par_ppl as pp
from par_ppl.notebook import workbook
from par_ppl.notebook.workbook import write_workbook

pytestmark = pytest.mark.filterwarnings("ignore:The default load_merged_cells")  # pandas's use of calamine


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out.xlsx"


def read(path):
    return pd.read_excel(path, None, engine="calamine", dtype=object, keep_default_na=False)


def test_every_table_is_there(small_fit, path):
    fit = small_fit.hide("decor")
    fit.to_excel(path, {"said": fit.sentences("place 1"), "Users": fit.users().set_index("user")})
    sheets = pd.read_excel(path, None, engine="calamine")
    whole = {"topics": fit.topics(30), "scores": fit.scores(), "scores by chain": fit.scores(group_by="chain")}
    whole |= {"properties": fit.properties(), "polarity": fit.polarity(), "Users (2)": fit.users()}
    whole |= {"said": fit.sentences("place 1"), "importance": fit.importance().replace("", np.nan)}
    for name, table in whole.items():
        pd.testing.assert_frame_equal(sheets[name], table, check_dtype=False, obj=name)
    assert sheets["trend"]["score"].tolist() == pytest.approx(fit.trend()["score"].tolist())
    users, items = sheets["users"].set_index("user"), sheets["items"].set_index("item")
    for line in fit.users()[::17].itertuples():
        assert users.at[line.user, f"{line.kind}: {line.topic}"] == pytest.approx(line.value, abs=1e-6)
    for line in fit.scores().itertuples():
        assert items.at[line.item, line.aspect] == pytest.approx(
            line.score if line.enough else np.nan, 1e-3, nan_ok=True
        )
    about = dict(sheets.pop("about").to_numpy())
    assert (about["fit"], about["hidden topic"]) == (repr(fit), "decor")
    assert set(sheets) - set(about) == {"said", "Users (2)"}


def test_text_is_only_text(path):
    texts = [
        "=1+1",
        "{=A1}",
        "+1",
        "@x",
        "007",
        "1e5",
        "https://a.example",
        "<r><t>x</t></r>",
        "<r>",
        "_x0041_",
        " 맛\n\x07",
    ]
    write_workbook(path, [("a/b:[c]" * 9, pd.DataFrame({"=A1": texts, "id": 10**17 + 1, "far": np.inf}))])
    [table] = read(path).values()
    assert table.to_dict("list") == {"=A1": texts, "id": [str(10**17 + 1)] * len(texts), "far": ["inf"] * len(texts)}
    with zipfile.ZipFile(path) as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml")
    assert not re.search(b"<f[ >]|hyperlink", sheet)


def test_nothing_is_lost_past_excels_limits(path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_ROWS", 2)
    texts = ["short", "😀" * 20_000 + "end", "", "x", "y"]
    write_workbook(path, [("long", pd.DataFrame({"number": range(5), "text": texts})), ("none", pd.DataFrame())])
    sheets = read(path)
    assert list(sheets) == ["long", "long (2)", "long (3)", "none"]
    table = pd.concat(list(sheets.values())[:3])
    assert (table["number"].tolist(), (table["text"] + table["text (continued)"]).tolist()) == ([*range(5)], texts)
    assert max(len(text.encode("utf-16-le")) // 2 for text in table["text"]) <= 32_767
    monkeypatch.setattr(workbook, "MOST_COLUMNS", 1)
    with pytest.raises(pp.InputError, match="has 3 columns"):
        write_workbook(path, [("wide", table)])


def test_a_failed_export_leaves_the_old_one_and_nothing_else(small_fit, path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    write_workbook(path, [("old", pd.DataFrame({"a": [1]}))])
    before = path.read_bytes()
    monkeypatch.setattr(xlsxwriter.Workbook, "_store_workbook", full)
    with pytest.raises(pp.InputError, match="No space left"):
        small_fit.to_excel(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_another_workbook_is_never_replaced(small_fit, path):
    pd.DataFrame({"text": ["a review"]}).to_excel(path)
    before = path.read_bytes()
    for place, reason in (path, "not a workbook"), (path.with_suffix(".csv"), "ends in"), (path / "a.xlsx", "folder"):
        with pytest.raises(pp.InputError, match=reason):
            small_fit.to_excel(place)
    assert path.read_bytes() == before


def test_a_table_that_the_fit_lacks_is_explained(small_fit, path):
    tables = {name: table for name, table in small_fit.tables.items() if name != "item_properties"}
    replace(small_fit, tables=tables).to_excel(path)
    sheets = read(path)
    assert "properties" not in sheets
    assert "gives no properties" in dict(sheets["about"].to_numpy())["properties"]
