"""A file of format 1 must always open, and mean what it meant. Do not write format_1.fit again.

It is SPAR's fit of `planted(240, 6)`, with named aspects, sub-ratings and groups.
"""

import io
from textwrap import dedent

import pandas as pd
import pytest
from planted import planted

REVIEWS = planted(240, 6).reviews
RECORDED = {
    "topics": (
        lambda fit: fit.topics(1),
        """
        topic,kind,word,probability,low
        sashimi/sushi/wasabi,property,sashimi,0.165,0.123
        tiramisu/chianti/pizza,property,tiramisu,0.172,0.130
        tortilla/burrito/tacos,property,tortilla,0.095,0.078
        staff,aspect,waiter,0.236,0.208
        price,aspect,dollars,0.193,0.168
        decor,aspect,music,0.224,0.198
        parking,aspect,garage,0.241,0.214
        background,background,great,0.137,0.121
        """,
    ),
    "properties": (
        lambda fit: fit.properties()[:3],
        """
        item,topic,weight,high
        place 5,sashimi/sushi/wasabi,0.001,0.003
        place 5,tiramisu/chianti/pizza,0.998,1.000
        place 5,tortilla/burrito/tacos,0.001,0.004
        """,
    ),
    "users": (
        lambda fit: fit.users()[:7],
        """
        user,topic,value,low
        diner 43,staff,0.250,0.172
        diner 43,price,0.250,0.172
        diner 43,decor,0.292,0.209
        diner 43,parking,0.208,0.136
        diner 43,sashimi/sushi/wasabi,0.000,-0.205
        diner 43,tiramisu/chianti/pizza,0.004,-0.200
        diner 43,tortilla/burrito/tacos,-0.017,-0.218
        """,
    ),
    "scores": (
        lambda fit: fit.scores("place 1"),
        """
        name,aspect,score,low,mentions
        Japanese house 1,staff,-0.688,-1.418,9
        Japanese house 1,price,-0.564,-1.218,9
        Japanese house 1,decor,-0.632,-1.199,9
        Japanese house 1,parking,0.300,-0.133,7
        """,
    ),
    "groups": (
        lambda fit: fit.scores("mexican", group_by="chain"),
        """
        item,aspect,score,high
        mexican,staff,0.238,0.520
        mexican,price,0.346,0.587
        mexican,decor,0.046,0.265
        mexican,parking,-0.145,0.134
        """,
    ),
    "trend": (
        lambda fit: fit.trend("place 0", "staff"),
        """
        period,score,mentions
        2022,2.112,66
        2023,-1.787,65
        """,
    ),
    "tags": (
        lambda fit: fit.tag("The valet was zesk. Our tab was not great."),
        """
        aspect,probability,sentiment
        parking,0.989,0.268
        price,0.989,-0.474
        """,
    ),
    "predictions": (
        lambda fit: fit.predict([("diner 1", "place 2"), ("new", "place 0"), ("new", "new")]),
        """
        user,item,prediction,low,high
        diner 1,place 2,2.835,1.000,5.000
        new,place 0,3.101,1.000,5.000
        new,new,2.917,1.000,5.000
        """,
    ),
}


def test_it_is_whole(small_fit):
    assert repr(small_fit).startswith("spar with 3 properties, 4 aspects, fitted by MAP to 240 reviews of 6 items")
    assert small_fit.converged
    for site in small_fit.families.keys() - {"rating", "w"}:
        assert small_fit.table(site).eval("low <= value <= high").all()
        assert site in small_fit.posterior
    said = small_fit.sentences()
    own = REVIEWS.loc[said["review"]].reset_index(drop=True)
    assert said["review"].nunique() == 240
    assert all(map(str.__contains__, own["text"], said["sentence"], strict=True))
    assert said[["item", "rating"]].equals(own[["item", "rating"]].astype({"rating": float}))
    assert said["date"].dt.strftime("%Y-%m-%d").tolist() == own["date"].tolist()


@pytest.mark.parametrize("name", RECORDED)
def test_it_gives_the_recorded_answers(small_fit, name):
    question, recorded = RECORDED[name]
    expected = pd.read_csv(io.StringIO(dedent(recorded)), dtype={"period": "str"})
    pd.testing.assert_frame_equal(question(small_fit)[expected.columns], expected, check_dtype=False, atol=2e-3)
