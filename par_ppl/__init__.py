"""Mine product reviews with short, editable, fast probabilistic programs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from par_ppl import comparatives, models
    from par_ppl.comparison import compare, search
    from par_ppl.contract import dims
    from par_ppl.corpus import Corpus
    from par_ppl.data import Data
    from par_ppl.errors import ConvergenceWarning, InputError, ModelError, OverlapWarning, SlowWarning, UnusedWarning
    from par_ppl.fitting import fit
    from par_ppl.matching import match_factors
    from par_ppl.observing import observe_words
    from par_ppl.outlining import outline
    from par_ppl.reading import read_reviews
    from par_ppl.results import Fit, load
    from par_ppl.simulation import simulate_restaurants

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

# Names are imported when first used, so that reading a file or a saved fit does not wait for JAX.
_HOMES = {
    "comparison": ["compare", "search"],
    "contract": ["dims"],
    "corpus": ["Corpus"],
    "data": ["Data"],
    "errors": ["ConvergenceWarning", "InputError", "ModelError", "OverlapWarning", "SlowWarning", "UnusedWarning"],
    "fitting": ["fit"],
    "matching": ["match_factors"],
    "observing": ["observe_words"],
    "outlining": ["outline"],
    "reading": ["read_reviews"],
    "results": ["Fit", "load"],
    "simulation": ["simulate_restaurants"],
}


def __getattr__(name: str) -> Any:
    if name in ("comparatives", "models"):
        return import_module(f"par_ppl.{name}")
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"par_ppl.{module}"), name)
    raise AttributeError(f"module 'par_ppl' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
