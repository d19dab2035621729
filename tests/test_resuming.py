import numpy as np
import pandas as pd
import pytest
from support import biases, crossed_ratings

import par_ppl as pp
from par_ppl import checkpoints
from par_ppl.inference import loop

COUNTS = {"properties": 5, "aspects": 6, "progress": False}


class Killed(Exception):
    pass


@pytest.fixture
def killing(monkeypatch):
    """Runs a call with a checkpoint after every round, and ends it at round `at`. Gives its result and its rounds."""
    real = loop.run
    monkeypatch.setattr(checkpoints, "EVERY", 0)
    monkeypatch.setattr(checkpoints, "PATIENCE", 0)

    def run(call, at=None):
        rounds = []

        def counting(advance, *arguments, **options):
            def counted(*given):
                if len(rounds) == at:
                    raise Killed
                rounds.append(1)
                return advance(*given)

            return real(counted, *arguments, **options)

        monkeypatch.setattr(loop, "run", counting)
        return call(), len(rounds)

    return run


@pytest.mark.filterwarnings("ignore::par_ppl.ConvergenceWarning")
@pytest.mark.parametrize("method", ["map", "svi", "nuts", "gibbs-em"])
def test_a_killed_fit_goes_on_to_the_same_result(method, corpus, killing, tmp_path):
    small = biases, crossed_ratings(300, 20, 10)
    arguments, options = {
        "map": ((pp.models.par, corpus), COUNTS),
        "svi": (small, {}),
        "nuts": (small, {"chains": 2, "warmup": 20, "draws": 20}),
        "gibbs-em": ((pp.models.par, corpus), COUNTS | {"max_steps": 45}),
    }[method]

    def call():
        return pp.fit(*arguments, method, checkpoints=tmp_path, **options)

    whole, rounds = killing(call)
    with pytest.raises(Killed):
        killing(call, at=rounds - 2)
    resumed, later = killing(call)
    assert later == 2
    assert (resumed.status, resumed.losses) == (whole.status, whole.losses)
    for name, table in whole.tables.items():
        np.testing.assert_array_equal(resumed.tables[name].value, table.value, name)
    assert not list(tmp_path.iterdir())


def test_another_fit_neither_takes_up_a_checkpoint_nor_removes_it(corpus, restaurants, fitted, killing, tmp_path):
    with pytest.raises(Killed):
        killing(lambda: pp.fit(pp.models.par, corpus, checkpoints=tmp_path, **COUNTS), at=3)
    [path] = tmp_path.iterdir()
    edited = restaurants.reviews.assign(rating=restaurants.reviews["rating"].to_numpy()[::-1])
    for other, seed in (corpus, 1), (pp.Corpus.from_frame(edited), 0):
        fit, rounds = killing(lambda: pp.fit(pp.models.par, other, seed=seed, checkpoints=tmp_path, **COUNTS))  # noqa: B023
        assert rounds == len(fit.steps)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(pp.InputError, match="damaged"):
        pp.fit(pp.models.par, corpus, checkpoints=tmp_path, **COUNTS)


def test_a_fit_starts_from_an_older_one_and_keeps_its_topics(restaurants, fitted):
    first, second = fitted.encoding.topic_names["aspect"][:2]
    old, price = fitted.rename({first: "mine"}).hide(second), restaurants.factors["aspect"]["price"][0]
    more = restaurants.reviews.query("item == 'restaurant 7'").assign(item="new", user=lambda x: "new " + x["user"])
    more["text"] = more["text"].str.replace(price, "aardvark")
    corpus = pp.Corpus.from_frame(pd.concat([restaurants.reviews[20:], more])[::-1])

    new, cold = pp.fit(pp.models.par, corpus, start=old, progress=False), pp.fit(pp.models.par, corpus, **COUNTS)
    assert new.steps[-1] < 0.7 * cold.steps[-1]
    assert new.losses[-1] == pytest.approx(cold.losses[-1], rel=1e-4)
    assert (new.encoding.topic_names, new.hidden) == (old.encoding.topic_names, [second])
    both = pd.merge(old.table("item_scores"), new.table("item_scores"), on=["item", "aspect"])
    assert both["value_x"].corr(both["value_y"]) > 0.98
    words = new.table("aspect_words").set_index("aspect").groupby("word")["value"].idxmax()
    assert words["aardvark"] == words[price]


def test_a_start_that_does_not_suit_is_refused(corpus, fitted):
    with pytest.raises(pp.InputError, match="another shape"):
        pp.fit(pp.models.par, corpus, start=fitted, aspects=7)
    with pytest.raises(pp.InputError, match=r"pp\.load"):
        pp.fit(pp.models.par, corpus, start="old.fit")
