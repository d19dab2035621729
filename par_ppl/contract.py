"""The names that results look for in a model. Every other name is the model's own business."""

from importlib.util import find_spec
from pkgutil import iter_modules

_FOLDERS = getattr(find_spec("par_ppl.models"), "submodule_search_locations", [])
MODELS = tuple(module.name for module in iter_modules(_FOLDERS))  # by their files, since importing them imports JAX
RATING = "rating"
ITEM_SCORES = "item_scores"
TOPICS_SUFFIX = "_words"  # `aspect_words` holds the topics of the kind "aspect"
ITEM_PROPERTIES = ["item_properties", "item_topics"]  # the first that a model has
USER_SITES = ["user_aspects", "user_tastes", "user_topics", "user_factors"]  # the first of each kind
TOPIC_DIMS = {"property": "properties", "aspect": "aspects", "topic": "topics"}
TABLES = "topics properties scores users importance trend sentences comparisons competitors polarity model".split()  # noqa: SIM905


def dims(*names: str) -> dict[str, tuple[str, ...]]:
    """Name a site's last axes: `numpyro.sample(..., infer=dims("aspect"))`.

    Axes in a plate take its name, and so need none.
    """
    return {"dims": names}
