"""What can be checked of the report with no fit and no browser."""

import re
import tomllib
from importlib.resources import files

import pandas as pd
import pytest
from support import tiny_reviews

import par_ppl as pp
from par_ppl import cli, command_steps
from par_ppl.grammar import build_parser
from par_ppl.invocation import shareable
from par_ppl.report import quotes
from par_ppl.report.commands import own_item
from par_ppl.report.wording import Wording


def test_both_languages_have_the_same_phrases_and_fields():
    def fields(language):
        sections = tomllib.loads(files("par_ppl.report").joinpath(f"{language}.toml").read_text("utf-8"))
        sections.pop("notes", None)
        return {(x, key): set(re.findall(r"\{(\w+)", str(text))) for x in sections for key, text in sections[x].items()}

    assert fields("en") == fields("ko")


def test_every_note_of_a_corpus_has_its_korean():
    frame = pd.DataFrame(
        {"rating": [5, None, None, 4], "text": ["tea pot", "tea pot", "", "the"], "user": list("aabc")}
    )
    corpora = [
        pp.Corpus.from_frame(frame, stop_words=["absent"], min_reviews=2),
        pp.Corpus.from_frame(frame.assign(item=["x", "x", "x", None]), min_words=1),
        pp.Corpus.from_frame(frame.drop(columns="user"), min_words=1),
        pp.Corpus.from_frame(pd.DataFrame({"item": ["x", "Total"], "rating": 5})),
    ]
    notes = {note for corpus in corpora for note in corpus.notes}
    assert len(notes) >= 11
    assert not [note for note in notes if Wording("ko").note(note).isascii()]


def test_rough_sentences_end_only_where_that_is_sure():
    parts = ["We slept on St. Charles Ave. for $9.50.", 'He said "never."', "Why?!", "I like it.", "Top", "end"]
    found = quotes._rough_sentences(pd.Series([" ".join(parts[:5]) + "\r\nend", "", "One."], [4, 7, 9], "str"))
    assert found.query("sentence != ''").to_numpy().tolist() == [*([4, part] for part in parts), [9, "One."]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out mine.html", "is not a par-ppl report"),
        ("--out reviews.csv", "left as it is"),
        ("--out absent/page.html", "folder must exist"),
        ("--out .", "is not a par-ppl report"),
        ("--keep-fit mine.html", "is not a fit"),
        ("--out both --keep-fit both", "a file of its own"),
        ("--restarts -1", "0 or more"),
    ],
)
def test_analyze_refuses_before_it_reads(options, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    before = {"mine.html": "<html>mine</html>", "reviews.csv": "unreadable"}
    for name, text in before.items():
        (tmp_path / name).write_text(text)
    assert cli.main(["analyze", "reviews.csv", *options.split()]) == 1
    assert message in capsys.readouterr().err
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == before


def test_a_shared_command_has_no_folders_or_credentials():
    def shared(line):
        return shareable(line.split(), build_parser().parse_args(line.split())).removeprefix("par-ppl ")

    line = "fit https://me:secret@example.org/a/b.csv?key=secret --out=home/b.fit --model ~/own/m.py:f --option p=/x/y"
    assert shared(line) == "fit https://example.org/a/b.csv --out=b.fit --model m.py:f --option p=y"
    assert shared(r"edit C:\Users\me\b.fit --hide a/b/c") == "edit b.fit --hide a/b/c"
    assert shared("fit a.csv --coordinator=node7:99") == "fit a.csv --coordinator=HOST:PORT"


def test_the_item_to_analyze_is_found_in_the_file_alone():
    def found(*arguments):
        return own_item(build_parser().parse_args(["analyze", "a.csv", *arguments]), reviews)

    names = {"item_name": ["Harbour Inn", None, "Park Lodge"], "chain": ["Seaside", None, "Inland"]}
    reviews = pd.DataFrame({"item": ["h1", "h1", "h2"], "rating": 4, "text": "Fine"} | names)
    assert [found("--item", typed) for typed in ("H2", "harbour inn")] == ["h2", "h1"]
    assert found("--item", "inland", "--name-column", "chain") == "h2"
    assert found("--item", "inland", "--group-by", "Chain") == "Inland"
    with pytest.raises(pp.InputError, match=r"No item is called 'Harbor Inn'.*Harbour Inn"):
        found("--item", "Harbor Inn")


def test_a_mistyped_item_is_told_before_the_fit(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(command_steps, "cache_compilation", lambda: None)
    monkeypatch.setattr(command_steps, "fitted", lambda *_: pytest.fail("It was fitted."))
    tiny_reviews().to_csv(file := tmp_path / "a.csv")
    assert cli.main(["analyze", str(file), "--item", "17", "--out", str(tmp_path / "a.html")]) == 1
    assert "No item is called '17'" in capsys.readouterr().err
