"""What a fit file holds. docs/files.md has the format."""

import io
import os
from collections.abc import Callable
from dataclasses import asdict, fields
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from par_ppl.archives import FIT, Member, pack, unpack
from par_ppl.encoding import Covariate, Encoding, Rows
from par_ppl.opinions.attribution import Attribution
from par_ppl.opinions.record import Heard, Opinions, SubRatings
from par_ppl.opinions.sentiment import Sentiment
from par_ppl.opinions.texts import Texts
from par_ppl.posterior import FACTORS
from par_ppl.reader import Reader
from par_ppl.tables import Table
from par_ppl.text import Tokens

PLAIN_FIELDS = (
    *("model_name", "built_in", "method", "seed", "status", "steps", "losses"),
    *("notes", "families", "hidden", "commands"),
)
TOKEN_FIELDS = ("words", "text_offsets", "sentence_offsets")
OPINION_PARTS = {
    "attribution": Attribution,
    "sentiment": Sentiment,
    "heard": Heard,
    "texts": Texts,
    "sub_ratings": SubRatings,
}
NOT_SAVED = "(not saved)"


def write(path: str | os.PathLike[str], fit: dict[str, Any]) -> None:
    FIT.write(path, partial(_header, fit))


def _header(fit: dict[str, Any], member: Member) -> dict[str, Any]:
    header: dict[str, Any] = {name: fit[name] for name in PLAIN_FIELDS}
    header |= {"options": {}, "unsaved_options": list(fit["unsaved_options"])}
    for name, value in fit["options"].items():
        try:
            header["options"][name] = pack(value, member)
        except TypeError:
            header["unsaved_options"].append(name)
    header["settings"] = {name: _pack_or_mark(value, member) for name, value in fit["settings"].items()}
    header["stats"] = {name: member(values) for name, values in fit["stats"].items()}
    header["rows"] = _pack_rows(fit["rows"], member)
    header["posterior"] = {
        name: {
            "kind": type(factor).__name__.lower(),
            "arrays": [member(array) for array in factor if array is not None],
        }
        for name, factor in fit["posterior"].items()
    }
    encoding: Encoding = fit["encoding"]
    header["encoding"] = {field.name: getattr(encoding, field.name) for field in fields(encoding)} | {
        "labels": {dim: labels.tolist() for dim, labels in encoding.labels.items()},
        "reader": encoding.reader and asdict(encoding.reader),
        "covariates": [asdict(covariate) for covariate in encoding.covariates],
        "word_priors": {name: member(prior) for name, prior in encoding.word_priors.items()},
    }
    header["opinions"] = fit["opinions"] and _pack_opinions(fit["opinions"], member)
    header["tables"] = {
        name: {"dims": table.dims, "link": table.link, "value": member(table.value), "spread": member(table.spread)}
        for name, table in fit["tables"].items()
    }
    return header


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    with FIT.reading(path) as (header, member):
        encoding = header["encoding"] | {
            "labels": {dim: pd.Index(labels) for dim, labels in header["encoding"]["labels"].items()},
            "reader": header["encoding"]["reader"] and Reader(**header["encoding"]["reader"]),
            "covariates": tuple(Covariate(**covariate) for covariate in header["encoding"]["covariates"]),
            "word_priors": {name: member(place) for name, place in header["encoding"]["word_priors"].items()},
        }
        return {name: header[name] for name in (*PLAIN_FIELDS, "unsaved_options")} | {
            "options": {name: unpack(value, member) for name, value in header["options"].items()},
            "settings": {name: unpack(value, member) for name, value in header["settings"].items()},
            "stats": {name: member(place) for name, place in header["stats"].items()},
            "encoding": Encoding(**encoding),
            "rows": _unpack_rows(header["rows"], member, encoding["labels"]["word"]),
            "opinions": header["opinions"] and _unpack_opinions(header["opinions"], member),
            "posterior": {
                name: FACTORS[factor["kind"]](*map(member, factor["arrays"]))
                for name, factor in header["posterior"].items()
            },
            "tables": {
                name: Table(tuple(table["dims"]), member(table["value"]), member(table["spread"]), table["link"])
                for name, table in header["tables"].items()
            },
        }


def _pack_rows(rows: Rows, member: Member) -> dict[str, Any]:
    sparse = {"starts": rows.counts.indptr, "words": rows.counts.indices, "counts": rows.counts.data}
    return {
        **{name: member(getattr(rows, name)) for name in ("user", "item", "rating")},
        **{name: member(_narrow(x)) for name, x in sparse.items()},
        "sentences": rows.sentences and [member(_narrow(getattr(rows.sentences, name))) for name in TOKEN_FIELDS],
        "covariates": {key: member(values) for key, values in rows.covariates.items()},
    }


def _narrow(whole: np.ndarray) -> np.ndarray:
    return whole.astype(np.min_scalar_type(int(whole.max(initial=0))))


def _unpack_rows(stored: dict[str, Any], member: Callable[[str], np.ndarray], words: pd.Index) -> Rows:
    user, item, rating = (member(stored[name]) for name in ("user", "item", "rating"))
    sparse = member(stored["counts"]).astype(np.float32), member(stored["words"]), member(stored["starts"])
    counts = csr_array(sparse, (len(user), len(words)))
    counts.check_format()  # the kernel trusts its indices
    if sentences := stored["sentences"] and Tokens(words, *(member(x).astype(np.int32) for x in stored["sentences"])):
        for cut in sentences, sentences.by_sentence():
            cut.uses().check_format()
        if len(sentences.lengths) != len(user) or not np.isin(sentences.text_offsets, sentences.sentence_offsets).all():
            raise ValueError("its sentences are not those of its reviews")
    covariates = {key: member(place) for key, place in stored["covariates"].items()}
    return Rows(user, item, rating, covariates, counts, sentences)


def _pack_opinions(opinions: Opinions, member: Member) -> dict[str, Any]:
    def packed(part: Any) -> Any:
        values = part._asdict() if hasattr(part, "_asdict") else vars(part)
        return {name: x.tolist() if isinstance(x, pd.Index) else pack(x, member) for name, x in values.items()}

    reviews = opinions.reviews.to_parquet(compression="zstd", index=True)
    parts = {name: (part := getattr(opinions, name)) and packed(part) for name in OPINION_PARTS}
    return parts | {"columns": opinions.columns, "reviews": member(np.frombuffer(reviews, np.uint8))}


def _unpack_opinions(stored: dict[str, Any], member: Callable[[str], np.ndarray]) -> Opinions:
    def unpacked(kind: type, part: dict[str, Any]) -> Any:
        return kind(**{name: pd.Index(x) if isinstance(x, list) else unpack(x, member) for name, x in part.items()})

    parts = {name: stored[name] and unpacked(kind, stored[name]) for name, kind in OPINION_PARTS.items()}
    return Opinions(columns=stored["columns"], reviews=pd.read_parquet(io.BytesIO(member(stored["reviews"]))), **parts)


def _pack_or_mark(value: Any, member: Member) -> Any:
    try:
        return pack(value, member)
    except TypeError:
        return NOT_SAVED
