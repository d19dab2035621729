import gc

import numpy as np
import pandas as pd
import pytest

import par_ppl as pp
from par_ppl import streaming


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def sentences(tokens):
    words = np.split(tokens.vocabulary.to_numpy()[tokens.words], tokens.sentence_offsets[1:-1])
    return pd.Series([" ".join(x) for x in words]).groupby(tokens.texts_of_sentences()).agg(list)


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_stream_has_the_corpus_that_memory_would(restaurants, suffix, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "BLOCK", 250)
    reviews = restaurants.reviews[:1200].assign(essay="long " * 50, day=np.arange(1200))
    reviews["text"] = reviews["text"].str.replace(" good ", ". The rare" + "st, ").mask(reviews.index % 97 == 0, "")
    reviews.loc[[5, 900], "user"], reviews.loc[[7, 260], "item"], reviews.loc[[97, 98], "rating"] = None, None, np.nan
    reviews.loc[1100, ["user", "text"]] = reviews.loc[11, "user"], reviews.loc[11, "text"].upper() + "!"
    reviews.loc[1150:1160, "text"] += ". Latecomer once" + reviews.loc[1150:1160, "day"].astype(str)
    getattr(reviews, f"to_{suffix}")(path := tmp_path / f"reviews.{suffix}", index=False)
    options = {"stop_words": ["tacos", "absent"]}
    whole, stream = pp.Corpus.from_frame(reviews, **options), pp.Corpus.stream(path, batch_size=500, **options)

    assert repr(stream) == repr(whole)
    assert stream.vocabulary.equals(whole.vocabulary)
    assert list(stream.reviews.columns) == [name for name in reviews if name != "essay"]
    np.testing.assert_array_equal(stream.frequency, whole.counts.sum(0))
    parts = [sentences(stream.batch(n)).rename(places.item) for n, places in enumerate(stream.batches)]
    assert pd.concat(parts).sort_index().to_dict() == sentences(whole.tokens).to_dict()
    assert sum(stream.reviews["user"].iloc[places].nunique() for places in stream.batches) == len(whole.users)
    assert len(stream.batches) == 3

    folder = stream.shelf.folder
    del stream
    gc.collect()
    assert not folder.exists()


def test_minibatches_reach_the_fit_of_the_whole(restaurants, fitted, tmp_path):
    restaurants.reviews.sort_values("item").to_parquet(tmp_path / "reviews.parquet", index=False)
    stream = pp.Corpus.stream(tmp_path / "reviews.parquet", batch_size=1600)
    pp.fit(pp.models.par, stream, properties=5, aspects=6, progress=False).save(tmp_path / "a.fit")
    fit = pp.load(tmp_path / "a.fit")
    assert (fit.method, fit.converged) == ("svi", True)
    assert pp.match_factors(fit, restaurants.factors).recovered == 11
    for site in "user_bias", "item_bias":
        both = pd.merge(fit.table(site), fitted.table(site), on=site.split("_")[0])
        assert both["value_x"].corr(both["value_y"]) > 0.98
        assert ((both["high_x"] - both["low_x"]) / (both["high_y"] - both["low_y"])).between(0.7, 1.4).all()
    pairs = restaurants.reviews[:500]
    assert (fit.predict(pairs)["prediction"] - fitted.predict(pairs)["prediction"]).std() < 0.1  # 1.5% of the RMSE

    with pytest.raises(pp.InputError, match="stream has none"):
        fit.diagnose()
    with pytest.raises(pp.InputError, match="method svi"):
        pp.fit(pp.models.par, stream, "nuts")
