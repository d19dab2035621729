"""The steps that commands share: from their arguments to a corpus, a model and a fit."""

import importlib.util
import inspect
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
lazy import jax
lazy import platformdirs

import par_ppl as pp
from par_ppl import columns
from par_ppl.contract import MODELS, TOPIC_DIMS
from par_ppl.errors import InputError
from par_ppl.gaps import cannot_tell
from par_ppl.reading import read_table
from par_ppl.terminal import say
from par_ppl.word_lists import read_word_list
lazy from par_ppl.naming import read_aspect_words
lazy from par_ppl.posing import BUILT_IN

CACHE_BYTES = 2**28


class Job(NamedTuple):
    model: Callable[..., Any]
    corpus: "pp.Corpus"
    arguments: dict[str, Any]


def to_fit(options: Namespace) -> Job:
    options.model = options.model or "spar"
    text = {name: getattr(options, name) for name in ("language", "tagger", "preset")}
    text |= {name: read_word_list(path) for name in ("dictionary", "stop_words") if (path := getattr(options, name))}
    text["built_in_stop_words"] = not options.no_built_in_stop_words
    if options.aspect_words:
        options.aspect_words = read_aspect_words(options.aspect_words)
        phrases = [entry for words in options.aspect_words.values() for entry in words if " " in entry]
        text["dictionary"] = [*text.get("dictionary", ()), *phrases]
    model, arguments = _model_and_arguments(options)
    say(str(corpus := _corpus(options, text)))
    return Job(model, corpus, arguments)


def _corpus(options: Namespace, text: dict[str, Any]) -> pp.Corpus:
    if getattr(options, "batch_size", None) is None:
        return pp.Corpus.from_frame(read(options), **text)
    if text.pop("preset") != "default":
        raise InputError("--batch-size takes only the default preset.")
    how = _named(options) | {"encoding": options.encoding, "sheet": options.sheet}
    return pp.Corpus.stream(options.file, batch_size=options.batch_size, **how, **text)


def _model_and_arguments(options: Namespace) -> tuple[Callable[..., Any], dict[str, Any]]:
    cache_compilation()
    model, own = find_model(options.model), dict(options.option)
    accepted = inspect.signature(pp.fit).parameters.keys()
    if taken := own.keys() & {*accepted, "folds"}:
        raise InputError(f"--option is for the model's options, and {', '.join(taken)} is the fit's.")
    given = {name: getattr(options, name, None) for name in (*TOPIC_DIMS.values(), *accepted - {"model", "method"})}
    given |= {"fixed": dict(options.fix) or None, "polarity": dict(given["polarity"] or ()) or None}
    return model, own | {name: value for name, value in given.items() if value is not None}


def fitted(job: Job, options: Namespace) -> pp.Fit:
    result = recorded(pp.fit(job.model, job.corpus, options.method, **job.arguments), options)
    say(str(result))
    return result


def recorded(result: pp.Fit, options: Namespace) -> pp.Fit:
    return replace(result, commands=[*result.commands, options.invocation])


def keep(result: pp.Fit, destination: str) -> Path:
    """After Ctrl-C it goes beside any fit that is already there, which may be the better one."""
    path = Path(destination).expanduser()
    if result.status == "interrupted" and path.exists():
        path = path.with_suffix(".interrupted.fit")
    result.save(path)
    return path


def read(options: Namespace, roles: tuple[str, ...] = columns.ROLES) -> pd.DataFrame:
    return read_table(options.file, _named(options, roles), options.encoding, sheet=options.sheet)


def _named(options: Namespace, roles: tuple[str, ...] = columns.ROLES) -> dict[str, str | None]:
    return {role: getattr(options, f"{role}_column") for role in roles}


def load(path: str, model: str | None = None) -> pp.Fit:
    result = pp.load(path, find_model(model) if model else None)
    if not result.converged:
        say(f"par-ppl: warning: this fit had not converged: {result.status} at step {result.steps[-1]}.")
    return result


def to_ask(path: str, model: str | None = None) -> pp.Fit:
    """With what changes the meaning of its answers."""
    result = load(path, model)
    for role, caveat in cannot_tell(result).items():
        if role != "user":
            say(caveat)
    return result


def find_model(name: str) -> Callable[..., Any]:
    if name in BUILT_IN:
        return BUILT_IN[name]
    file, _, function = name.rpartition(":")
    path = Path(file).expanduser()
    spec = importlib.util.spec_from_file_location(f"par_ppl_model_{path.stem}", path)
    if spec is None or spec.loader is None:
        raise InputError(f"Unknown model {name!r}. Choose {', '.join(MODELS)} or FILE.py:NAME.")
    if not path.is_file():
        raise InputError(f"The model's file, {file}, does not exist.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.resolve().parent))  # for the modules beside it
    spec.loader.exec_module(module)
    if not callable(model := getattr(module, function, None)):
        raise InputError(f"{file} has no function called {function!r}.")
    return model


def cache_compilation() -> None:
    """The command owns its process, and so may change JAX's settings. The library never does."""
    if jax.config.jax_compilation_cache_dir is None:
        jax.config.update("jax_compilation_cache_dir", str(platformdirs.user_cache_path("par-ppl") / "jax"))
        jax.config.update("jax_compilation_cache_max_size", CACHE_BYTES)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
