import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from polarity import polarity
from support import biases, crossed_ratings

import par_ppl as pp
from par_ppl.archives import FIT

PAIRS = [("diner 1", "restaurant 2"), ("1", "2")]


def rewrite(path, header=None, members=None):
    with zipfile.ZipFile(path) as archive:
        content = {name: archive.read(name) for name in archive.namelist()}
    content[FIT.header] = json.dumps(json.loads(content[FIT.header]) | (header or {}))
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in (content | (members or {})).items():
            archive.writestr(name, data)


@pytest.fixture
def path(fitted, tmp_path):
    fitted.save(tmp_path / "saved")
    return tmp_path / "saved"


def test_round_trip(fitted, path):
    loaded = pp.load(path)
    assert (repr(loaded), loaded.options, loaded.losses) == (repr(fitted), fitted.options, fitted.losses)
    for site in fitted.tables:
        pd.testing.assert_frame_equal(loaded.table(site), fitted.table(site))
    pd.testing.assert_frame_equal(loaded.predict(PAIRS), fitted.predict(PAIRS))
    before = path.read_bytes()
    loaded.save(path)
    assert path.read_bytes() == before


def test_options_come_back_as_they_were(fitted, path):
    options = {"nested": {"a": (1, [2.5, None]), 3: True}, "number": np.int64(3)}
    replace(fitted, options=options | {"array": np.eye(2)}).save(path)
    loaded = pp.load(path).options
    assert (loaded.pop("array") == np.eye(2)).all()
    assert loaded == options


def test_an_own_model_and_its_code_are_passed_again(tmp_path):
    def par(data, *, link):
        biases(data, noise=link(0.64))

    fit = pp.fit(par, crossed_ratings(), link=np.sqrt, progress=False)
    fit.save(path := tmp_path / "own.fit")
    assert len(pp.load(path).table("item_bias")) == 60
    with pytest.raises(pp.InputError, match="Pass the model again"):
        pp.load(path).predict(PAIRS)
    with pytest.raises(pp.InputError, match=r"pass them to pp\.load: link"):
        pp.load(path, par).predict(PAIRS)
    with pytest.raises(pp.InputError, match="not the model that was fitted"):
        pp.load(path, lambda data, link: pp.models.hft(data), link=np.sqrt).predict(PAIRS)
    pd.testing.assert_frame_equal(pp.load(path, par, link=np.sqrt).predict(PAIRS), fit.predict(PAIRS))


def test_an_edit_with_the_same_latent_sites_is_not_the_model(path):
    with pytest.raises(pp.InputError, match="not the model that was fitted"):
        pp.load(path, polarity).predict(PAIRS)


def test_a_name_in_the_file_is_never_imported(path):
    rewrite(path, {"model_name": "__import__"})
    with pytest.raises(pp.InputError, match="holds no code"):
        pp.load(path).predict(PAIRS)


def test_a_pickled_array_is_refused(path):
    np.save(pickled := io.BytesIO(), np.array([{}]), allow_pickle=True)
    rewrite(path, members={"0.npy": pickled.getvalue()})
    with pytest.raises(pp.InputError, match="damaged"):
        pp.load(path)


def test_a_newer_format(path):
    rewrite(path, {"format": 2})
    with pytest.raises(pp.InputError, match="newer par-ppl"):
        pp.load(path)


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-100], lambda b: b[:99_000] + b"oops" + b[99_004:]])
def test_a_damaged_file(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(pp.InputError, match="damaged"):
        pp.load(path)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(fitted, path, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(np, "save", full)
    with pytest.raises(pp.InputError, match="No space left"):
        fitted.save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_a_file_that_is_not_a_fit_is_never_replaced(fitted, tmp_path):
    (reviews := tmp_path / "reviews.csv").write_text("user,item\n")
    with pytest.raises(pp.InputError, match="is not a fit"):
        fitted.save(reviews)
    assert reviews.read_text() == "user,item\n"
