"""One line, the exit code 1, and no file harmed."""

import errno
import gzip
import json
import os
import resource
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from pathlib import Path

import jax
import pandas as pd
import pytest
from test_reading import workbook

import par_ppl as pp
from par_ppl import cli, display
from par_ppl.contract import MODELS

GOOD = "user,item,rating,text\na,x,5,Lovely fresh bread and kind staff\nb,y,1,Stale cake and slow rude service\n"
FILES = {
    "good.csv": GOOD,
    "empty.csv": "",
    "headless.csv": GOOD.partition("\n")[2],
    "ids.csv": "user,item\na,b\n",
    "worded.csv": GOOD.replace(",5,", ",good,"),
    "stopped.csv": "user,item,rating,text\na,x,5,It is the\n",
    "escapes.csv": "text,rating\na,\x1b[2J\n",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, fitted):
    folder = tmp_path_factory.mktemp("bad")
    for name, content in FILES.items():
        (folder / name).write_text(content)
    (folder / "reviews.fit").write_bytes(gzip.compress(GOOD.encode()))
    (folder / "link.fit").symlink_to("reviews.fit")
    (folder / "two.xlsx").write_bytes(workbook(a=[["text", "label"], ["x", "no"]], b=[["text", "label"]]))
    fitted.save(folder / "a.fit")
    (folder / "cut.fit").write_bytes((folder / "a.fit").read_bytes()[:-100])
    for name, header in {"newer.fit": {"format": 2}, "odd.fit": {"format": 1, "encoding": {"labels": 3}}}.items():
        with zipfile.ZipFile(folder / name, "w") as archive:
            archive.writestr("par-ppl.json", json.dumps(header))
    return folder


@pytest.fixture
def refused(folder, tmp_path, monkeypatch, capsys):
    def contents():
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    def refused(arguments):
        before = contents()
        assert cli.main(arguments.split()) == 1
        assert contents() == before
        out, err = capsys.readouterr()
        *progress, line = err.splitlines()
        assert not out
        assert line.startswith("par-ppl: error: ")
        assert "error" not in str(progress)
        return line

    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    least = jax.config.jax_persistent_cache_min_compile_time_secs  # a command sets it for its process
    yield refused
    jax.config.update("jax_persistent_cache_min_compile_time_secs", least)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit empty.csv --out a.fit", "no rows"),
        ("fit headless.csv --out a.fit", "No text column among 'a', 'x'"),
        ("describe ids.csv", "No text column"),
        ("describe good.csv --item-column shop", "No column is called 'shop'"),
        ("fit worded.csv --out a.fit", "'good' in data row 1"),
        ("fit worded.csv --batch-size 9", "'good' in data row 1"),
        ("describe escapes.csv", r"'\x1b[2J'"),
        ("fit stopped.csv --out a.fit", "No words are left"),
        ("fit good.csv --model lda --topics 50 --out a.fit", "50 topics are more than the 10 distinct words"),
        ("fit good.csv --aspects 1001", "from 1 to 1,000"),
        ("describe .", "Is a directory"),
        ("describe good.csv --encoding utf-9", "unknown encoding"),
        ("describe good.csv --sheet a", "--sheet is for a workbook"),
        ("describe ftp://localhost/a.csv", "must start with http"),
        ("fit good.csv --out .", "is not a fit"),
        ("fit good.csv --out worded.csv", "is not a fit"),
        ("fit reviews.fit --out link.fit", "the file to be read"),
        ("add a.fit good.csv --out good.csv", "the file to be read"),
        ("add a.fit good.csv --date-column day --out b.fit", "kept no dates"),
        ("show cut.fit topics", "cut short or damaged"),
        ("show odd.fit topics", "damaged"),
        ("show empty.csv topics", "not a par-ppl fit"),
        ("edit newer.fit --hide a", "newer par-ppl"),
        ("show . topics", "Is a directory"),
        *((f"{command} two.xlsx --sheet c", "There are 'a', 'b'") for command in [
            "describe", "fit", "fit --batch-size 9", "predict a.fit", "evaluate a.fit", "add a.fit --out b.fit",
            "comparatives find", "comparatives train --out b.weights", "comparatives evaluate",
        ]),
    ],
)  # fmt: skip
def test_bad_input(refused, arguments, message):
    assert message in refused(arguments)


@contextmanager
def room_for(size):
    """No file of this process can grow past `size`, as on a disk that fills."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_leaves_the_old_fit(refused, fitted):
    with room_for(5000):
        line = refused(f"edit a.fit --hide {fitted.topics()['topic'][0]}")
    assert f"a.fit. {os.strerror(errno.EFBIG)}" in line


def test_a_full_disk_leaves_no_half_of_a_checkpoint(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("par_ppl.checkpoints.EVERY", 0)
    with room_for(5000), pytest.raises(pp.InputError, match=r"Cannot write .*\.checkpoint"):
        pp.fit(pp.models.par, corpus, properties=5, aspects=6, progress=False, checkpoints=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_full_disk_leaves_nothing_of_a_stream(refused, tmp_path):
    with room_for(8):
        assert "Cannot keep the stream's words" in refused("fit good.csv --batch-size 9")
    assert not list(tmp_path.glob("par-ppl/tmp*"))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux")
def test_a_full_standard_output(folder):
    with Path("/dev/full").open("w") as full:
        arguments = [sys.executable, "-m", "par_ppl", "describe", "good.csv"]
        buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
        done = subprocess.run(arguments, cwd=folder, env=buffered, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "par-ppl: error: Cannot write. No space left on device.\n")


def test_sentences_stay_text_in_a_spreadsheet(capsys):
    sentences = ["=1+1", " =A1", "\t@x", "-great", "+1", "＝1"]
    display.write_csv(pd.DataFrame({"sentence": [*sentences, "a=b"]}), header=False)
    assert capsys.readouterr().out.splitlines() == [*(f"'{sentence}" for sentence in sentences), "a=b"]


def test_the_models_are_known_by_their_files():
    assert list(MODELS) == pp.models.__all__
