"""Whatever table is written, the readers give it back; and whatever bytes are given, they read or explain them."""

import csv
import gzip
import io
import json
import re
from contextlib import suppress
from unittest.mock import patch

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_reading import CLEAN, CSV, GRID, LINES, open_document, workbook, zipped

import par_ppl as pp
from par_ppl import columns, ratings
from par_ppl.reading import delimited, read_blocks

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
HEADERS = [list(CLEAN), ["Reviewer ID", "ASIN", "Stars", "Review"], ["작성자", "상품명", "평점", "리뷰"]]
AWKWARD = ["\n", '"', '""', ",", ";", "\t", "|", "'", "\\", " ", "NA", "0", "é", "맛", "😀", "\u2028", "\x85", "text"]
texts = st.lists(st.sampled_from(AWKWARD), max_size=8).map(lambda parts: "".join(parts).lstrip(" "))
ids = st.text("07aZ-_가", min_size=1, max_size=4)
tables = st.lists(st.tuples(ids, ids, st.integers(0, 20).map(lambda n: n / 2), texts).map(list), min_size=1, max_size=8)
PHRASES = ["{}", "{} out of 10", "{}/10", "{}점", "10점 만점에 {}점", "{} stars"]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def read(name, content, size=None):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return pd.concat(read_blocks(folder / name, dict.fromkeys(columns.ROLES), size=size)).to_numpy().tolist()

    return read


@seeded
@given(
    rows=tables,
    header=st.sampled_from(HEADERS),
    above=st.sampled_from(["", "\ufeff", "Reviews\n", "Exported 2024-01-31, by us\n\n"]),
    dialect=st.fixed_dictionaries(
        {
            "delimiter": st.sampled_from(",;|"),
            "lineterminator": st.sampled_from(["\n", "\r\n", "\n\n"]),
            "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        }
    ),
    phrase=st.sampled_from(PHRASES),
    mark=st.sampled_from(".,"),
    piece=st.sampled_from([1, 20, delimited.PIECE]),
    size=st.sampled_from([None, 3]),
)
def test_any_dialect_in_any_pieces(read, rows, header, above, dialect, phrase, mark, piece, size):
    written = [[user, item, phrase.format(rating).replace(".", mark), text] for user, item, rating, text in rows]
    csv.writer(text := io.StringIO(), **dialect).writerows([header, *written])
    with patch.object(delimited, "PIECE", piece):
        assert read("a.csv", above + text.getvalue(), size) == rows


@settings(seeded, max_examples=20)
@given(rows=tables, size=st.sampled_from([None, 3]))
def test_any_format(read, rows, size):
    frame = pd.DataFrame(rows, columns=list(CLEAN))
    lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in frame.to_dict("records"))
    assert read("a.jsonl.gz", gzip.compress(lines.encode()), size) == rows
    assert read("a.zip", zipped({"a.tsv": frame.to_csv(index=False, sep="\t")}), size) == rows
    assert read("a.parquet", frame.to_parquet(), size) == rows
    assert read("a.xlsx", workbook(a=[list(CLEAN), *rows]), size) == rows


@settings(seeded, max_examples=150)
@given(body=st.lists(st.sampled_from(['"', ",", ",", "\n", " ", "a", 'a,"b"\n', "c,d\n"]), max_size=10).map("".join))
def test_the_quick_parser_takes_only_what_the_careful_one_does(read, body):
    def outcome():
        try:
            return str(read("a.csv", f"text,note\n{body}"))
        except pp.InputError as error:
            return str(error)

    with patch.object(delimited, "_by_arrow", return_value=None):
        careful = outcome()
    with patch.object(delimited, "PIECE", 4):
        assert outcome() == careful


SOUND = {
    "a.csv": CSV.encode(),
    "a.jsonl": LINES.encode(),
    "a.txt": b"product/productId: a\nreview/score: 5.0\nreview/text: good\n\n" * 2,
    "a.votes": b"a b 5 0 1 good\n" * 2,
    "a.csv.gz": gzip.compress(CSV.encode(), mtime=0),
    "a.zip": zipped({"a.csv": CSV}),
    "a.parquet": CLEAN.to_parquet(),
    "a.xlsx": workbook(a=GRID),
    "a.ods": open_document(GRID),
}


@pytest.mark.parametrize("name", SOUND)
@settings(seeded, max_examples=40)
@given(place=st.integers(0, 999), cut=st.sampled_from([0, 1, 9, 10**6]), put=st.binary(max_size=1))
def test_damage_is_never_a_traceback(read, name, place, cut, put):
    start = place * len(SOUND[name]) // 1000
    with suppress(pp.InputError):
        read(name, SOUND[name][:start] + put + SOUND[name][start + cut :])


@settings(seeded, max_examples=200)
@given(st.lists(st.sampled_from([*"145.,/ -e%점½", "out of", "stars", "만점에"]), max_size=6).map("".join))
def test_a_rating_is_a_number_that_the_cell_holds(cell):
    value = ratings.rating_in(cell).value
    if value == value and not re.search("[e½]|,.*[.,]|[.,].*,| \\d{3}", cell.replace("out of", "")):
        assert abs(value) in map(float, re.findall(r"\d+(?:\.\d+)?|\.\d+", cell.replace(",", ".")))
