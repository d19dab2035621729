import bz2
import datetime
import gzip
import http.server
import io
import json
import lzma
import threading
import unicodedata
import zipfile
from contextlib import contextmanager
from html import escape

import pandas as pd
import pytest
import xlsxwriter

import par_ppl as pp
from par_ppl import columns, limits
from par_ppl.dates import as_dates
from par_ppl.reading import read_blocks

ROWS = [["007", "NA", 4.5, 'Said "wow",\ntwice; café'], ["7", "1.10", 2.0, ""], ["null", "1e3", 5.0, "None"]]
CLEAN = pd.DataFrame(ROWS, columns=["user", "item", "rating", "text"])
CSV = CLEAN.to_csv(index=False)
LINES = "".join(json.dumps(row) + "\n" for row in CLEAN.to_dict("records"))
GRID = [list(CLEAN), *ROWS]


def headed(names):
    return CSV.replace("user,item,rating,text", names)


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def workbook(edit=lambda book: None, **sheets):
    options = {"in_memory": True, "default_date_format": "dd/mm/yy"}
    with xlsxwriter.Workbook(content := io.BytesIO(), options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        book.set_properties({"created": datetime.datetime(2024, 1, 1)})  # so that its bytes are always the same
        edit(book)
    return content.getvalue()


def open_document(rows, edit=lambda table: table):
    cell = '<table:table-cell office:value-type="string" office:string-value="{}"/>'
    lines = ("".join(cell.format(escape(str(x)).replace("\n", "&#10;")) for x in row) for row in rows)
    table = edit("".join(f"<table:table-row>{line}</table:table-row>" for line in lines))
    spaces = " ".join(f'xmlns:{x}="urn:oasis:names:tc:opendocument:xmlns:{x}:1.0"' for x in ("office", "table"))
    table = f'<table:table table:name="a">{table}</table:table>'
    content = f"<office:document-content {spaces}>{table}</office:document-content>"
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def short(value):
    return value if isinstance(value, str) and len(value) < 30 else ""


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
        ("naver.csv", headed("등록자,상품번호,구매자평점,리뷰상세내용")),
        ("from-a-mac.csv", headed(unicodedata.normalize("NFD", "작성자 ID,상품명,별점(5점 만점),리뷰 내용"))),
        ("play.csv", headed("Author,Package Name,Star Rating (1-5),Review Text")),
        ("declared.csv", "sep=^\n" + CLEAN.to_csv(index=False, sep="^")),
        ("summarised.csv", f"Product:,All\nRating,4.2\n\n{CSV}"),
        ("old-mac.csv", CSV.replace("\n", "\r")),
        ("joined.csv", CLEAN[:1].to_csv(index=False) + "\ufeff" + CLEAN[1:].to_csv(index=False)),
        ("wrapped.json", json.dumps({"count": 3, "reviews": CLEAN.to_dict("records")}, indent=1)),
        ("misnamed.xls", CLEAN.to_csv(index=False, sep="\t")),
        ("download", gzip.compress(LINES.encode())),
        ("a.csv.bz2", bz2.compress(CSV.encode())),
        ("a.csv.xz", lzma.compress(CSV.encode())),
        ("a.parquet.gz", gzip.compress(CLEAN.to_parquet())),
        ("mac.zip", zipped({"d/": "", "d/a.csv": CSV, "__MACOSX/d/._a.csv": "x", "d/README.txt": "x", "d/a.png": ""})),
        ("book.zip", zipped({"a.xlsx": workbook(a=GRID), "~$a.xlsx": "x"})),
        ("a.xlsx", workbook(a=GRID)),
        ("titled.xlsx", workbook(a=[[], ["", "Reviews"], [], *(["", *row] for row in [*GRID[:2], [], *GRID[2:]])])),
        ("sheets.xlsx", workbook(notes=[["Read me"]], means=[["item", "rating"], ["x", 4]], data=GRID, blank=[])),
        ("hidden.xlsx", workbook(lambda book: book.worksheets()[1].hide(), a=GRID, old=GRID[:2])),
        ("a.ods", open_document(GRID)),
    ],
    ids=short,
)
def test_every_form_gives_the_same_frame(tmp_path, name, content):
    pd.testing.assert_frame_equal(read(tmp_path, name, content), CLEAN)


@contextmanager
def serving(content, **headers):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if content else 404)
            for name, value in ({"Content_Length": len(content)} | headers).items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(content)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("a.json.gz?download=1", gzip.compress(LINES.encode())),
        ("export.php", CSV.encode()),
        ("리뷰 1", workbook(a=GRID)),
    ],
    ids=short,
)
def test_a_url(path, content):
    with serving(content) as host:
        pd.testing.assert_frame_equal(pp.read_reviews(f"{host}/{path}"), CLEAN)


@pytest.mark.parametrize(
    ("content", "headers", "message"),
    [
        (b"", {}, "Not Found"),
        (b"<!DOCTYPE html><p>Sign in", {}, "a web page"),
        (CSV.encode(), {"Content_Length": 1000}, "cut short"),
        (CSV.encode(), {"Content_Length": 10**12}, "over 64 GB"),
    ],
    ids=short,
)
def test_a_bad_url(content, headers, message):
    with serving(content, **headers) as host, pytest.raises(pp.InputError, match=message):
        pp.read_reviews(f"{host}/a.csv")


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.xlsx", workbook(May=GRID[:2], June=GRID)), ("a.zip", zipped({"d/May.csv": "text\na", "d/June.csv": CSV}))],
    ids=short,
)
def test_of_several_tables_one_must_be_chosen(tmp_path, name, content):
    with pytest.raises(pp.InputError, match=r"May.*June.*--sheet"):
        read(tmp_path, name, content)
    with pytest.raises(pp.InputError, match=r"'July'.*May.*June"):
        read(tmp_path, name, content, sheet="July")
    for sheet in "2", "june" if name == "a.xlsx" else "june.csv":
        pd.testing.assert_frame_equal(read(tmp_path, name, content, sheet=sheet), CLEAN)


def test_a_spreadsheets_numbers_dates_and_merged_cells(tmp_path):
    rows = [
        ["user", "item", "date"],
        [123456789012345, "", datetime.date(2024, 2, 1)],
        [7, "", datetime.datetime(2024, 1, 31, 9)],
    ]
    merged = workbook(lambda book: book.worksheets()[0].merge_range("B2:B3", 1001), a=rows)
    frame = read(tmp_path, "a.xlsx", merged)
    assert frame[["user", "item"]].to_numpy().tolist() == [["123456789012345", "1001"], ["7", "1001"]]
    assert as_dates(frame["date"]).dt.strftime("%m-%d").tolist() == ["02-01", "01-31"]


def test_merged_cells_of_an_open_document(tmp_path):
    def edit(table):
        blank = '<table:table-row table:number-rows-repeated="3"><table:table-cell/></table:table-row>'
        table = table.replace('value="same"', 'value="same" table:number-columns-repeated="2"')
        return blank + table.replace('value="A"', 'value="A" table:number-rows-spanned="2"')

    rows = [["user", "text", "item"], ["same", "A"], ["u", "Good", ""], ["v", "Bad", "B"]]
    assert read(tmp_path, "a.ods", open_document(rows, edit))["item"].tolist() == ["A", "A", "B"]


@pytest.mark.parametrize(
    "cells",
    [
        ["45323", "45322.5"],
        ["2024.02.01. 10:00:00", "2024/01/31 오후 3:00"],
        ["24.02.01.", "24.01.31."],
        ["02 1, 2024", "01 31, 2024"],
        ["Reviewed in the United States on February 1, 2024", "Reviewed in Japan on January 31, 2024"],
        ["2024-02-01 9:00 PM", "2024-01-31 09:00:00 UTC"],
    ],
)
def test_dates_as_sites_export_them(cells):
    assert as_dates(pd.Series(cells)).dt.strftime("%Y-%m-%d").tolist() == ["2024-02-01", "2024-01-31"]


def test_the_public_dumps(tmp_path):
    def block(user, name, score, text):
        fields = {"userId": user, "profileName": name, "score": score, "time": 1303862400, "text": text}
        return "product/productId: B01\n" + "".join(f"review/{key}: {cell}\n" for key, cell in fields.items()) + "\n"

    snap = block("A1", "one name\non two lines", "5.0", "Café: good") + block("unknown", "", "2.0", "")
    votes = "A1 B01 5 1303862400 2 Café: good\nA2 B01 2 1303862400 0\n"
    amazon = '{"overall": 5.0, "reviewerID": "A1", "asin": "B01", "style": {}, "reviewText": "Café: good"}\n'
    amazon += '{"overall": 2.0, "reviewerID": "A2", "asin": "B01"}\n'
    for name, content in {"a.txt": snap.encode("latin-1"), "a.votes": votes, "a.json": amazon}.items():
        whole = read(tmp_path, name, content)
        for frame in whole, pd.concat(read_blocks(tmp_path / name, dict.fromkeys(columns.ROLES), size=1)):
            assert frame[list(CLEAN)].fillna("").to_numpy().tolist() == [
                ["A1", "B01", 5, "Café: good"],
                ["" if name == "a.txt" else "A2", "B01", 2, ""],
            ]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["4.0 out of 5 stars", "4,5 von 5 Sternen", "Rated 3 out of 5", "1 star", "2/5", "N/A"], [4, 4.5, 3, 1, 2]),
        (["5점", "4.5 점", "5점만점에 3점", "별 5개 중 2.0", "별점 1", "4점 (5점 만점)"], [5, 4.5, 3, 2, 1, 4]),
        (["★★★★☆", "⭐️⭐️⭐️", "★★½", "★4.5", "3½", "FIVE", "Two Stars"], [4, 3, 2.5, 4.5, 3.5, 5, 2]),
        (["４．５", "３／５", "3,3333"], [4.5, 3, 3.3333]),
        (["8/10", "10점 만점에 3점", "9", "2"], [8, 3, 9, 2]),
        (["80%", "100 %"], [80, 100]),
    ],
)
def test_ratings_as_sites_write_them(cells, expected):
    assert columns.as_ratings(pd.Series(cells)).dropna().tolist() == expected


@pytest.mark.parametrize("cells", [["4/5", "8/10"], ["★★☆☆☆", "9"], ["8/10", "4 stars"], ["80%", "4"]])
def test_mixed_scales_are_refused_however_far_apart(tmp_path, cells):
    (path := tmp_path / "a.csv").write_text("\n".join(["rating", *cells]))
    for size in None, 1:
        with pytest.raises(pp.InputError, match="mixes scales"):
            list(read_blocks(path, {"rating": None}, size=size))


def test_an_id_is_one_however_it_was_saved(tmp_path):
    content = f"item\n카페\n{unicodedata.normalize('NFD', '카페')}\n1001\n1001.0\n"
    assert read(tmp_path, "a.csv", content)["item"].tolist() == ["카페", "카페", "1001", "1001"]


MANY = "user,text\n" + "a,b\n" * 300_000


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv.gz", gzip.compress(MANY.encode())),
        ("a.csv.xz", lzma.compress(MANY.encode(), preset=0)),
        ("a.zip", zipped({"a.csv": MANY})),
        ("a.xlsx", zipped({"xl/workbook.xml": MANY})),
        ("a.parquet", pd.DataFrame({"text": ["long " * 1000] * 500}).to_parquet()),
        ("a.fit", zipped({"par-ppl.json": MANY})),
    ],
    ids=short,
)
def test_a_file_that_expands_without_end_is_refused(tmp_path, monkeypatch, name, content):
    monkeypatch.setattr(limits, "ANY_EXPANSION", 10**5)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(pp.InputError, match=f"{name}. It expands to over 100 times"):
        (pp.load if name == "a.fit" else pp.read_reviews)(tmp_path / name)


def test_the_longest_text(tmp_path):
    assert len(read(tmp_path, "a.csv", "text\n" + "글" * limits.LONGEST_TEXT)["text"][0]) == 200_000
    with pytest.raises(pp.InputError, match=r"data row 2.*200,000 characters"):
        read(tmp_path, "a.csv", "text\nshort\n" + "x" * (limits.LONGEST_TEXT + 1))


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
        ("a.csv", CSV.encode("utf-16"), "utf-16"),
        ("a.csv", CSV.encode("utf-16-le").replace(b"\xe9", b"e"), "utf-16"),
        ("a.csv", "리뷰,평점\n좋아요,5\n".encode("cp949"), "cp949"),
        ("a.csv", "user,rating\na,6/5\n", "'6/5' in data row 1"),
        ("a.csv", "user,rating\na,4 5\n", "'4 5' in data row 1"),
        ("a.csv", "item,rating\n8.80117E+12,4\n", "spreadsheet has rounded"),
        ("a.xlsx", workbook(a=[["item"], [12345678901234567890]]), "spreadsheet has rounded"),
        ("a.xlsx", workbook(a=[["user", "rating"], ["a", datetime.date(2024, 4, 5)]]), "'2024-04-05'.*not a number"),
        ("a.xlsx", workbook(a=[]), "no rows"),
        ("a.xlsx", workbook(a=GRID)[:-50], "cut short"),
        ("a.xlsx", zipped({"xl/workbook.xml": "<"}), "not a workbook"),
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(600), "not a workbook"),
        ("a.xls", "<html><table>", "web page"),
        ("a.zip", zipped({"a.png": ""}), "no table"),
        ("a.votes", "a b 5 0 1 good\na b 5\n", "Line 2"),
    ],
    ids=short,
)
def test_bad_files_are_explained(tmp_path, name, content, message):
    with pytest.raises(pp.InputError, match=message):
        read(tmp_path, name, content)
