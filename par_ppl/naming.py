"""Topics' names: those that a user gives, with seed words, and those taken from a topic's distinctive words."""

import os
import re
import tomllib
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from par_ppl.contract import TOPIC_DIMS, TOPICS_SUFFIX
from par_ppl.corpus import Corpus
from par_ppl.encoding import Encoding
from par_ppl.errors import InputError, UnusedWarning
from par_ppl.opinions.terms import affirmed
from par_ppl.reader import Reader, tidy_entries
from par_ppl.tables import Table

type AspectWords = Mapping[str, Iterable[str]] | str | os.PathLike[str]

LABEL_WORDS = 3
BARE_NAME = re.compile(r"""^[ \t]*([^\s"'#=][^"=\n]*?)[ \t]*=[ \t]*\[""", re.MULTILINE)


def seeded(encoding: Encoding, corpus: Corpus, aspect_words: AspectWords) -> Encoding:
    """A seed word counts as the root of its frequency, so that neither a common nor a rare one takes over.

    Its denials, such as 자극없다, are seeds too.
    """
    given = read_aspect_words(aspect_words)
    names, frequency = checked_names(given), corpus.frequency
    seeds, plain = np.zeros((len(names), len(frequency))), affirmed(corpus.vocabulary)
    for name, typed, row in zip(names, given.values(), seeds, strict=True):
        meant = (corpus.reader or Reader()).look_up(typed, corpus.vocabulary)
        # "room service" must not make every room a matter of service.
        meant = {
            entry: [w for w in words if " " not in entry or "_" in w or w == entry.replace(" ", "")]
            for entry, words in meant.items()
        }
        found = [word for words in meant.values() for word in words]
        codes = np.flatnonzero(corpus.vocabulary.isin(found) | plain.isin(found))
        missing = ", ".join(entry for entry, words in meant.items() if not words)
        if not len(codes):
            raise InputError(
                f"The aspect {name!r} needs a word that the reviews use; it has only: {missing or 'none'}."
            )
        if missing:
            message = (
                f"These words of the aspect {name!r} are stop words, rare, absent, or phrases that are not in the "
                "dictionary"
            )
            message += f": {missing}."
            warnings.warn(message, UnusedWarning, stacklevel=4)
        row[codes] = np.sqrt(frequency[codes])
        row *= frequency.sum() / row.sum()
    return replace(encoding.with_prior("seeds", seeds), topic_names={"aspect": names})


def read_aspect_words(given: AspectWords) -> dict[str, list[str]]:
    """One heading, such as [aspects], may stand over them all."""
    found: Any = given if isinstance(given, Mapping) else _read_toml(given)
    if len(found) == 1 and isinstance(inner := next(iter(found.values())), Mapping):
        found = inner
    if not found or any(isinstance(words, Mapping) for words in found.values()):
        raise InputError('Name one or more aspects, each with a list of words, as in: price = ["cheap", "cost"]')
    return {name: tidy_entries(f"The aspect {name!r}", words) for name, words in found.items()}


def _read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    """TOML, but a name needs no quotes even if it is Korean or has spaces, and quotes may be curly."""
    try:
        text = Path(path).expanduser().read_text("utf-8-sig").translate(str.maketrans("“”", '""'))
        return tomllib.loads(BARE_NAME.sub(r'"\1" = [', text))
    except OSError as error:
        raise InputError(f"Cannot read {path}. {error.strerror or error}.") from None
    except (UnicodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(
            f'Cannot read {path} ({error}). It must be UTF-8 lines like: price = ["cheap", "cost"]'
        ) from None


def checked_names(given: Iterable[object]) -> list[str]:
    names = [" ".join(unicodedata.normalize("NFC", str(name)).split()) for name in given]
    uses = Counter(map(_plain, names))
    if wrong := [name for name in names if not name or "," in name or uses[_plain(name)] > 1]:
        raise InputError(f"A topic's name must be its own, not blank, and without a comma; not {wrong[0]!r}.")
    return names


def labelled(encoding: Encoding, tables: Mapping[str, Table], frequency: np.ndarray) -> Encoding:
    """Each topic that has no seeds is named by its most distinctive words."""
    given = encoding.topic_names.get("aspect", [])[: len(encoding.word_priors.get("seeds", ()))]
    names, taken = {"aspect": given}, set(given)
    for dim in TOPIC_DIMS:
        if (table := tables.get(dim + TOPICS_SUFFIX)) is not None and table.dims == (dim, "word"):
            own = names.setdefault(dim, [])
            for weights in distinctiveness(table.value[len(own) :], frequency):
                top = np.argsort(-weights, kind="stable")[:LABEL_WORDS]
                label = "/".join(encoding.labels["word"][top]).replace(",", "")
                own.append(f"{label}/{dim}_{len(own)}" if label in taken else label)
                taken.add(own[-1])
    return replace(encoding, topic_names=names)


def distinctiveness(topics: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """What each word adds to each topic's divergence from the corpus."""
    topics = topics.clip(1e-30)
    return topics * np.log(topics / ((frequency + 1) / (frequency + 1).sum()))


def find_name(typed: object, names: Sequence[str], what: str) -> str:
    """The name that was typed; or the only one that is so in any case, or whose label starts with those words."""
    text = unicodedata.normalize("NFC", str(typed)).strip()
    for matches in (
        [name for name in names if name in (text, typed)],
        [name for name in names if _plain(name) == _plain(text)],
        [name for name in names if _plain(name).startswith(_plain(text) + "/")],
    ):
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(f"{text!r} could be any of these: {', '.join(matches[:20])}.")
    near = names if len(names) <= 40 else get_close_matches(text, names, 5) or names[:5]
    raise InputError(f"No {what} is called {text!r}. {'They are' if near is names else 'Some are'}: {', '.join(near)}.")


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def renamed(encoding: Encoding, names: Mapping[str, str]) -> tuple[Encoding, dict[str, str]]:
    """Also each old name's new one."""
    known = all_names(encoding)
    changes = {find_name(old, known, "topic"): new for old, new in names.items()}
    changes = dict(zip(known, checked_names(changes.get(name, name) for name in known), strict=True))
    return replace(
        encoding, topic_names={dim: [changes[n] for n in own] for dim, own in encoding.topic_names.items()}
    ), changes


def all_names(encoding: Encoding) -> list[str]:
    return [name for own in encoding.topic_names.values() for name in own]


def told_apart(names: pd.Index, ids: pd.Index) -> pd.Index:
    """A name that several items have is followed by the id."""
    return names.where(~names.duplicated(keep=False), names + " (" + ids + ")")
