import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar

import par_ppl as pp


def test_known_reviews_get_their_fitted_values_back(fitted, corpus):
    batch = corpus.reviews[4000:4050]
    expected = fitted.table("aspect_share")[4000:4050].reset_index(drop=True)
    pd.testing.assert_frame_equal(fitted.table("aspect_share", batch), expected, atol=0.01, check_dtype=False)


def test_new_text_by_strangers_against_brute_force(fitted):
    words = ["tacos", "salsa", "tacos", "pizza", "waiter", "menu"]
    found = fitted.table("aspect_share", pd.DataFrame({"text": [" ".join(words) + " zebra", ""]}, index=["a", "b"]))
    codes = fitted.encoding.labels["word"].get_indexer(words)
    of_item, of_user = (fitted.tables[f"{kind}_words"].value[:, codes].mean(0) for kind in ("property", "aspect"))

    def loss(share):
        return -np.log((1 - share) * of_item + share * of_user).sum() - np.log(share * (1 - share))

    assert found["review"].tolist() == ["a", "b"]
    np.testing.assert_allclose(found["value"], [minimize_scalar(loss, bounds=(0, 1)).x, 0.5], atol=2e-3)


def test_only_review_sites_are_refitted(fitted, corpus):
    with pytest.raises(pp.InputError, match="not in the review plate"):
        fitted.table("item_bias", corpus.reviews)
