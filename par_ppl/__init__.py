"""Mine product reviews with short, editable, fast probabilistic programs."""

# Lazy, so that reading a file or a saved fit does not wait for JAX.
lazy from par_ppl import comparatives, models
lazy from par_ppl.comparison import compare, search
lazy from par_ppl.contract import dims
lazy from par_ppl.corpus import Corpus
lazy from par_ppl.data import Data
lazy from par_ppl.errors import ConvergenceWarning, InputError, ModelError, OverlapWarning, SlowWarning, UnusedWarning
lazy from par_ppl.fitting import fit
lazy from par_ppl.matching import match_factors
lazy from par_ppl.observing import observe_words
lazy from par_ppl.outlining import outline
lazy from par_ppl.reading import read_reviews
lazy from par_ppl.results import Fit, load
lazy from par_ppl.simulation import simulate_restaurants

__all__ = [
    "ConvergenceWarning",
    "Corpus",
    "Data",
    "Fit",
    "InputError",
    "ModelError",
    "OverlapWarning",
    "SlowWarning",
    "UnusedWarning",
    "comparatives",
    "compare",
    "dims",
    "fit",
    "load",
    "match_factors",
    "models",
    "observe_words",
    "outline",
    "read_reviews",
    "search",
    "simulate_restaurants",
]
