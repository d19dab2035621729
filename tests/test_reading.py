import functools
import gzip
import http.server
import json
import threading

import pandas as pd
import pytest

import par_ppl as pp

ROWS = [["007", "NA", 4.5, 'Said "wow",\ntwice; café'], ["7", "1.10", 2.0, ""], ["null", "1e3", 5.0, "None"]]
CLEAN = pd.DataFrame(ROWS, columns=["user", "item", "rating", "text"])
CSV = CLEAN.to_csv(index=False)
LINES = "".join(json.dumps(row) + "\n" for row in CLEAN.to_dict("records"))


def read(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return pp.read_reviews(tmp_path / name, **options)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.csv", CSV),
        ("CLEAN.TSV", CLEAN.to_csv(index=False, sep="\t")),
        ("clean.jsonl", LINES),
        ("array.json", CLEAN.to_json(orient="records", indent=2)),
        ("bare-numbers.json", LINES.replace('"7"', "7").replace('"1.10"', "1.10").replace('""', "null")),
        ("clean.parquet", CLEAN.to_parquet()),
        ("indexed.parquet", CLEAN.set_index("user").to_parquet()),
        ("zipped.csv.gz", gzip.compress(CSV.encode())),
        ("excel.csv", "\ufeff" + CLEAN.to_csv(index=False, lineterminator="\r\n")),
        ("european.csv", CLEAN.to_csv(index=False, sep=";", decimal=",")),
        ("titled.csv", f"Reviews, exported\n\n{CSV},,,\n\n"),
        ("amazon.csv", CSV.replace("user,item,rating,text", "reviewerID,asin,overall,reviewText")),
        ("typed.csv", CSV.replace("user,item,rating,text", "User ID, Product_ID , STARS, Review")),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_every_form_gives_the_same_frame(tmp_path, name, content):
    pd.testing.assert_frame_equal(read(tmp_path, name, content), CLEAN)


def test_a_url(tmp_path):
    (tmp_path / "reviews.json.gz").write_bytes(gzip.compress(LINES.encode()))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        frame = pp.read_reviews(f"http://127.0.0.1:{server.server_port}/reviews.json.gz?download=1")
    pd.testing.assert_frame_equal(frame, CLEAN)


def test_a_named_column_keeps_its_role(tmp_path):
    frame = read(
        tmp_path, "a.csv", "who,user_id,item,rating,text,body\nann,1,x,3,title,words\n", user="Who", text="body"
    )
    assert pp.Corpus.from_frame(frame).reviews[["user", "text"]].to_numpy().tolist() == [["ann", "words"]]
    assert frame["other_text"].tolist() == ["title"]


def test_an_id_beats_a_name(tmp_path):
    assert read(tmp_path, "a.csv", "reviewerName,reviewerID\nAnn,A1\n")["user"].tolist() == ["A1"]


def test_long_whole_ids_survive_a_gap(tmp_path):
    content = pd.DataFrame({"user": pd.array([2**60 + 1, None]), "item": [7.0, None]}).to_parquet()
    assert read(tmp_path, "a.parquet", content).iloc[0].tolist() == [str(2**60 + 1), "7"]


def test_tsv_without_quoting(tmp_path):
    texts = ['"Opens a quote', "plain", 'is 12"']
    content = "user\ttext\n" + "".join(f"u\t{text}\n" for text in texts)
    assert read(tmp_path, "a.tsv", content)["text"].tolist() == texts


def test_half_an_emoji(tmp_path):
    assert read(tmp_path, "a.jsonl", r'{"text": "nice \ud83d"}')["text"].tolist() == ["nice ?"]


def test_another_encoding(tmp_path):
    pd.testing.assert_frame_equal(read(tmp_path, "a.csv", CSV.encode("cp1252"), encoding="cp1252"), CLEAN)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "no rows"),
        ("a.csv", "user,item\n", "no rows"),
        ("a.csv", CSV.encode("cp1252"), "--encoding"),
        ("a.csv", "user,rating\na,4\nb,good\n", "'good' in data row 2"),
        ("a.csv", "user,rating\na,inf\n", "not a number"),
        ("a.csv", 'user,rating\na,"1,000"\n', "not a number"),
        ("a.csv", "user,text\na,fine\nb,one, two\n", "Line 3 has 3 cells"),
        ("a.csv", 'user,text\na,"open\nb,lost\n', "line 2.*quotation mark"),
        ("a.csv", "user,review,comment\na,b,c\n", "'review', 'comment' could be the text.*--text-column"),
        ("a.csv", "user,user\na,b\n", "could be the user"),
        ("a.jsonl", LINES + "{cut", "Line 4"),
        ("a.parquet", b"PAR1", "Cannot read"),
        ("a.csv.gz", gzip.compress(CSV.encode())[:-9], "Cannot read"),
        ("a.docx", "", "not a known format"),
    ],
)
def test_bad_files_are_explained(tmp_path, name, content, message):
    with pytest.raises(pp.InputError, match=message):
        read(tmp_path, name, content)
