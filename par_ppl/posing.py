"""From a model, its options and a corpus to the problem that a method solves."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import jax

from par_ppl import models
from par_ppl.anchors import anchored
from par_ppl.batches import rows_of
from par_ppl.continuing import started_from, with_topics_of
from par_ppl.contract import TOPIC_DIMS
from par_ppl.corpus import Corpus
from par_ppl.data import padded_size
from par_ppl.devices import choose_device
from par_ppl.encoding import Encoding
from par_ppl.errors import InputError
from par_ppl.inspection import inspect
from par_ppl.limits import MOST_TOPICS
from par_ppl.naming import seeded
from par_ppl.problem import Problem
from par_ppl.program import Model, signature_of
from par_ppl.results import Fit
from par_ppl.settings import Settings
from par_ppl.streaming import Stream

BUILT_IN: dict[str, Model] = {name: getattr(models, name) for name in models.__all__}


def pose(
    model: Model, corpus: Corpus, options: dict[str, Any], settings: Settings, start: Fit | None = None
) -> Problem:
    check_corpus(corpus)
    _check_counts(options)
    encoding, options = Encoding.of(corpus), dict(options)
    if start is not None:
        if not isinstance(start, Fit):
            raise InputError(f"start takes a fit, not a {type(start).__name__}. Open a saved one with pp.load.")
        encoding = with_topics_of(start, encoding)
        options = (start.options if start.model_name == name_of(model) else {}) | options
    elif len(corpus.items) == 1:
        options = _for_one_item(model, options)
    if (aspect_words := options.pop("aspect_words", None)) is not None:
        encoding = seeded(encoding, corpus, aspect_words)
    device, lowering = choose_device(settings.device, settings.kernel)
    with jax.default_device(device):
        program, encoding = inspect(model, options, encoding, corpus.reviews, settings.fixed)
    if program.word_sites:
        _check_words(model, corpus, encoding, options)
    rows = encoding.encode(corpus.reviews, corpus.counts, corpus.tokens)
    problem = Problem(program, options, encoding, rows, lowering, name_of(model) if is_built_in(model) else None)
    if isinstance(corpus, Stream):
        problem = replace(problem, encoding=replace(encoding, streamed=True), stream=corpus)
    if settings.device == "all":
        problem = _split_across(jax.devices(device.platform), problem)
    if start is None or "anchors" not in start.encoding.word_priors:
        problem = _with_anchors(problem)
    return problem if start is None else started_from(start, problem)


def name_of(model: Any) -> str:
    return getattr(getattr(model, "func", model), "__name__", type(model).__name__)


def is_built_in(model: Model) -> bool:
    return any(model is known for known in BUILT_IN.values())


def check_corpus(corpus: object) -> None:
    if not isinstance(corpus, Corpus):
        raise InputError(f"A Corpus is needed, not a {type(corpus).__name__}. Use Corpus.from_frame.")


def _check_counts(options: Mapping[str, Any]) -> None:
    for name in TOPIC_DIMS.values():
        count = options.get(name)
        if count is not None and not (isinstance(count, Integral) and 1 <= int(count) <= MOST_TOPICS):
            raise InputError(f"{name} must be a whole number from 1 to {MOST_TOPICS:,}, not {count!r}.")


def _for_one_item(model: Model, options: dict[str, Any]) -> dict[str, Any]:
    """Topics that are drawn for an item are told apart only by how items differ."""
    if model is models.hft and options.get("documents", "item") == "item":
        raise InputError("hft finds topics by how items differ, and there is only one item. Fit spar or lda.")
    return options | {"properties": options.get("properties") or 1} if model in (models.spar, models.par) else options


def _check_words(model: Model, corpus: Corpus, encoding: Encoding, options: Mapping[str, Any]) -> None:
    if corpus.vocabulary.empty:
        cause = "No words are left once stop words and rare words are dropped"
        raise InputError(f"{cause if corpus.has_text else 'The reviews have no text'}. Check the text column.")
    counts = [options.get(name) for name in TOPIC_DIMS.values() if name in signature_of(model).parameters]
    topics = max(sum(filter(None, counts)), encoding.suggested_topics * (is_built_in(model) and None in counts))
    if topics > (words := len(corpus.vocabulary)):
        raise InputError(
            f"{topics:,} topics are more than the {words:,} distinct words that are left. Ask for fewer topics, "
            "or give more reviews."
        )
    if encoding.by_sentence and not corpus.ordered:
        raise InputError(
            f"{name_of(model)} draws a topic for each sentence, and counts have no sentences. "
            "Fit par, hft or lda, or give the sentences to Corpus.from_tokens."
        )


def _split_across(devices: list[Any], problem: Problem) -> Problem:
    if len(devices) == 1:
        return problem
    each = -(-padded_size(len(problem.rows), "review") // len(devices))
    return replace(problem, devices=devices, sizes={"review": each * len(devices)})


def _with_anchors(problem: Problem) -> Problem:
    sample = rows_of(problem.stream, problem.encoding, problem.rows, 0) if problem.stream else problem.rows
    return replace(problem, encoding=anchored(problem.encoding, sample))
