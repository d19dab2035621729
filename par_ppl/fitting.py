"""`fit`: from a model and a corpus to results; and a fit's own problem, to run or to fit again."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import optax

from par_ppl import methods, models
from par_ppl.checkpoints import keeping
from par_ppl.continuing import with_names_of
from par_ppl.corpus import Corpus
from par_ppl.devices import choose_device, full_precision
from par_ppl.errors import ConvergenceWarning, InputError
from par_ppl.gaps import cannot_tell
from par_ppl.inspection import inspect
from par_ppl.kernel import Lowering
from par_ppl.naming import AspectWords, labelled
from par_ppl.opinions import listening
from par_ppl.posing import BUILT_IN, check_corpus, is_built_in, name_of, pose
from par_ppl.problem import Problem
from par_ppl.program import Model, Program
from par_ppl.results import Fit
from par_ppl.settings import TOLERANCE, Settings
from par_ppl.storage import NOT_SAVED
from par_ppl.streaming import Stream
from par_ppl.terminal import say

NO_SPREAD = 1e-4
ADVICE = {
    "step limit": "Raise max_steps.",
    "interrupted": "It holds what was reached.",
    "chains disagree": "diagnose says where, and what to do.",
}


def fit(
    model: Model,
    corpus: Corpus,
    method: str | None = None,
    *,
    seed: int = 0,
    optimizer: optax.GradientTransformation | None = None,
    max_steps: int | None = None,
    tolerance: float = TOLERANCE,
    fixed: Mapping[str, Any] | None = None,
    guide: Any = None,
    sites: str | Iterable[str] | None = None,
    chains: int | None = None,
    warmup: int | None = None,
    draws: int | None = None,
    device: str | None = None,
    kernel: Lowering | None = None,
    progress: bool = True,
    start: Fit | None = None,
    checkpoints: str | os.PathLike[str] | None = None,
    aspect_words: AspectWords | None = None,
    sub_ratings: bool = False,
    polarity: Mapping[str, str] | None = None,
    group_by: str | Iterable[str] = (),
    name: str | None = None,
    date: str | None = None,
    **options: Any,
) -> Fit:
    """Fit `model(data, **options)` to a corpus, by "map", "svi", "nuts" or "gibbs-em".

    The default is "map". A `Corpus.stream` takes only "svi". Reviews with no text get a model of the ratings alone
    in place of SPAR, PAR or HFT. With one item, SPAR and PAR have one property.

    Args:
        optimizer: Replaces the default update: for MAP, of every site but the learned scales; for SVI, of the guide.
        max_steps: 2,000 for MAP, also where it starts NUTS; 10,000 for SVI; and 600 rounds for Gibbs-EM.
        tolerance: The fit has converged when a step lowers the loss by less than this for each word
            and review. If `max_steps` or Ctrl-C comes first, the fit so far is returned, with a warning.
        fixed: Values for sites such as scales, which are then observed.
        guide: For SVI, a function `guide(data, **options)` or an autoguide's class. Sites that it
            does not draw keep the built guide.
        sites: For NUTS, the sites to sample; the others are held at the MAP. "rating" stands for all
            that the words do not depend on.
        chains, warmup, draws: For NUTS; 4, 300 and 500.
        device: "cpu" or "gpu". By default JAX's own, which is a GPU if it sees one. With "all", MAP and SVI split
            the reviews across all of JAX's devices, which after `jax.distributed.initialize` are those of every host.
        kernel: "numba" or "xla". By default, the faster on the device.
        start: An older fit to start from, matched by user, item and word. Its topics keep their names.
        checkpoints: A folder, where a long fit keeps its state until it is done. The same call goes on from there.

    For a model that draws an aspect once a sentence, such as `spar`:
        aspect_words: Names for some aspects, each with a few seed words; or a TOML file of them.
        sub_ratings: Whether to read the columns that have those names, as ratings of the aspects.
        polarity: Words whose sentiment is to be "praise", "complaint" or "neutral", whatever the ratings say.
        group_by: Columns, such as the brand, that the fit keeps, so that scores can be grouped by them.
        name, date: The columns of items' display names and of dates, if they are not the usual ones.
    """
    check_corpus(corpus)
    method, options = _method_for(corpus, method, start), options | {"aspect_words": aspect_words}
    how = {"optimizer": optimizer, "max_steps": max_steps, "tolerance": tolerance, "fixed": fixed, "guide": guide}
    how |= {"sites": sites, "chains": chains, "warmup": warmup, "draws": draws}
    settings = Settings.checked(method, seed=seed, device=device, kernel=kernel, progress=progress, **how)
    if checkpoints is not None and (optimizer or guide):
        raise InputError("A fit with your own optimizer or guide cannot be recognised again, so it has no checkpoints.")
    model = _model_for(corpus, model, options)
    if len(corpus.items) == 1 and model in (
        models.spar,
        models.ratings_only,
    ):  # its bias would be the mean
        settings = replace(settings, fixed={"item_scale": NO_SPREAD, **(settings.fixed or {})})
    problem = pose(model, corpus, options, settings, start)
    about = _listening_options(
        problem, sub_ratings=sub_ratings, polarity=polarity, group_by=group_by, name=name, date=date
    )
    prepared = listening.prepare(corpus, problem, **about) if about else None
    identity = _identity(problem, method, settings)
    with keeping(checkpoints, identity, joint=bool(problem.devices), progress=progress) as checkpoint:
        result = solve(model, problem, method, settings, corpus.notes)
    if start is not None:
        result = with_names_of(start, result)
    if prepared:
        with jax.default_device(choose_device(settings.device, settings.kernel)[0]), full_precision():
            result = listening.listen(result, problem, corpus, prepared)
    if result.status != "interrupted":
        checkpoint.remove()
    for caveat in cannot_tell(result).values() if progress else ():
        say(caveat)
    warn_unless_converged(result)
    return result


def _listening_options(problem: Problem, **about: Any) -> dict[str, Any] | None:
    """None for a problem that has no opinions to hear."""
    if problem.encoding.by_sentence and not problem.stream:
        return about
    if given := [option for option, value in about.items() if value]:
        raise InputError(
            f"{given[0]} is for a model that draws an aspect once a sentence, such as spar, and no stream."
        )
    return None


def _method_for(corpus: Corpus, method: str | None, start: Fit | None) -> str:
    method = method or ("svi" if isinstance(corpus, Stream) else "map")
    if isinstance(corpus, Stream) and method != "svi":
        raise InputError(f"A stream is fitted by the method svi, not {method}.")
    if start is not None and method == "gibbs-em":
        raise InputError("start is for the method map, svi or nuts, not gibbs-em.")
    return method


def _model_for(corpus: Corpus, model: Model, options: Mapping[str, Any]) -> Model:
    """Whoever asks for topics by number or by name is told that there are no words, instead."""
    asks = any(value is not None for value in options.values())
    has_ratings = model in (models.spar, models.par, models.hft)
    return models.ratings_only if has_ratings and not (corpus.has_text or asks) else model


def _identity(problem: Problem, method: str, settings: Settings) -> list[Any]:
    """All that bears on a fit, by which its checkpoint is known again."""
    identity = [problem.program, problem.padded, problem.start, method, settings.seed, settings.changed()]
    streamed = [problem.stream.shelf.checksum, problem.stream.batches] if problem.stream else []
    return [*identity, len(problem.devices), *streamed]


class Recipe(NamedTuple):
    """All that it takes to make a fit."""

    model: Model | None
    problem: Problem
    method: str
    settings: Settings
    notes: dict[str, int]

    def again(self, seed: int) -> Fit:
        """As one of many fits, which Ctrl-C ends together."""
        if lost := [name for name, value in self.settings.changed().items() if value == NOT_SAVED]:
            raise InputError(f"The file could not hold this fit's {lost[0]}, so it cannot be repeated. Fit it afresh.")
        result = solve(*self._replace(settings=replace(self.settings, seed=seed, progress=False)))
        if result.status == "interrupted":
            raise KeyboardInterrupt
        return result


def solve(model: Model | None, problem: Problem, method: str, settings: Settings, notes: dict[str, int]) -> Fit:
    with jax.default_device(choose_device(settings.device, settings.kernel)[0]), full_precision():
        outcome = methods.BY_NAME[method](problem, settings)
    tables = {name: table.trimmed(problem.encoding.sizes) for name, table in outcome.tables.items()}
    frequency = problem.stream.frequency if problem.stream else problem.rows.counts.sum(0)
    return Fit(
        model_name=problem.built_in or name_of(model),
        built_in=problem.built_in is not None,
        options=problem.options,
        method=method,
        seed=int(settings.seed),
        settings=settings.changed(),
        status=outcome.run.status,
        steps=outcome.run.steps,
        losses=outcome.run.losses,
        stats=outcome.stats,
        notes=notes,
        families=_families(problem.program),
        encoding=labelled(problem.encoding, tables, frequency),
        rows=problem.rows,
        posterior=problem.trimmed(outcome.posterior),
        tables=tables,
        model=model,
    )


def warn_unless_converged(fit: Fit) -> None:
    if not fit.converged:
        message = f"The fit has not converged: {fit.status} at step {fit.steps[-1]}. {ADVICE[fit.status]}"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


def problem_of(fit: Fit) -> Problem:
    built_in = fit.model_name if fit.built_in else None
    return Problem(program_of(fit), fit.options, fit.encoding, fit.rows, choose_device()[1], built_in)


def recipe_of(fit: Fit) -> Recipe:
    if fit.encoding.streamed:
        raise InputError("This needs the words, and a fit of a stream has none. Fit a sample of the reviews in memory.")
    return Recipe(fit.model, problem_of(fit), fit.method, Settings(seed=fit.seed, **fit.settings), fit.notes)


def model_of(fit: Fit) -> Model:
    model = BUILT_IN.get(fit.model_name) if fit.model is None and fit.built_in else fit.model
    if model is None:
        raise InputError(
            f"This fit is of your own model, {fit.model_name}, and a fit file holds no code. Pass the model "
            "again: --model FILE.py:NAME, or pp.load(path, model=...)."
        )
    return model


def program_of(fit: Fit) -> Program:
    """The program that a fit, perhaps a loaded one, was made with."""
    model = model_of(fit)
    if fit.unsaved_options:
        raise InputError(
            f"The file could not hold these options; pass them to pp.load: {', '.join(fit.unsaved_options)}."
        )
    program, _ = inspect(model, fit.options, fit.encoding, fixed=fit.settings.get("fixed"))
    different = {name for name, _ in _families(program).items() ^ fit.families.items()}
    different = different or {name for name in fit.posterior if program.sites[name].dims != fit.tables[name].dims}
    if different or is_built_in(model) != fit.built_in:
        where = f": they differ in {', '.join(sorted(different))}" if different else ""
        raise InputError(f"That is not the model that was fitted, {fit.model_name}{where}.")
    return program


def _families(program: Program) -> dict[str, str]:
    return {name: site.family for name, site in program.sites.items() if site.role != "deterministic"}
