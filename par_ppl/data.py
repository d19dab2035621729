"""What a model is given: a corpus as a pytree of padded arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int
from scipy.sparse import csr_array

from par_ppl.encoding import Encoding, Kind, Rows
from par_ppl.errors import InputError
from par_ppl.kernel import Bag, Lowering
from par_ppl.kernel.bag import aligned, owners
from par_ppl.text import Tokens

INDEPENDENT = ("user", "item", "review")  # the plates whose rows meet only in reviews
PADDED = (*INDEPENDENT, "word")


def static(**options: Any) -> Any:
    return field(metadata={"static": True}, **options)


class CovariateWanted(Exception):  # a request to whoever runs the model, not a failure
    def __init__(self, column: str, kind: Kind) -> None:
        super().__init__(f"The data was built without the {kind} covariate {column!r}.")
        self.column, self.kind = column, kind


class SentencesWanted(Exception):
    def __init__(self) -> None:
        super().__init__("The data was built without sentences.")


class AnchorsWanted(Exception):
    def __init__(self, count: int) -> None:
        super().__init__(f"The data was built without anchors for {count} topics.")
        self.count = count


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Data:
    """A model's argument.

    The sizes `n_users`, `n_items`, `n_reviews` and `n_words` include padding, so that one compiled
    step serves many corpora. Padding never counts in the density.
    """

    user: Int[Array, " review"]
    item: Int[Array, " review"]
    rating: Float[Array, " review"]
    """The mean rating stands in where `rated` is false."""
    rated: Bool[Array, " review"]
    weight: Float[Array, " review"]
    """How many times a review counts: 1, more in a minibatch, 0 for padding."""
    words: Bag
    family: Int[Array, " word"]
    """Which of `n_families` a word is in. A classifier's features have one for each prefix, as in "pair: a b"."""
    covariates: dict[str, Array]
    word_priors: dict[str, Float[Array, "topic word"]]
    rating_mean: Float[Array, ""]
    rating_sd: Float[Array, ""]
    returning: Float[Array, ""]
    """The share of the reviews that are not their user's first."""
    real_sizes: dict[str, Int[Array, ""]]
    """How many users, items and words come before the padding."""
    held: dict[str, Array]
    """The values of the sites that `Program.holding` keeps fixed."""
    known: dict[str, Array]
    """For a latent site, values that stand in for its own, except where they are NaN."""
    weights: dict[str, Array]
    """In a minibatch, how many times each user's and each item's own sites count."""

    n_users: int = static()
    n_items: int = static()
    n_words: int = static()
    n_families: int = static()
    n_tokens: int = static()
    suggested_topics: int = static()
    """A number of topics that suits the corpus's size."""
    n_labels: tuple[tuple[str, int], ...] = static()
    record_inner_sites: bool = static(default=True)

    @property
    def n_reviews(self) -> int:
        return self.user.shape[0]

    @property
    def sizes(self) -> dict[str, int]:
        return dict(zip(PADDED, (self.n_users, self.n_items, self.n_reviews, self.n_words), strict=True))

    def number(self, column: str, *, raw: bool = False) -> Float[Array, " review"]:
        """A column of numbers or dates, with mean 0 and standard deviation 1 unless `raw`; 0 where missing."""
        return self._covariate(column, "raw" if raw else "number")[0]

    def category(self, column: str) -> tuple[Int[Array, " review"], int]:
        """Each review's category, and how many there are. The last is for those not seen in fitting."""
        return self._covariate(column, "category")

    def rating_levels(self) -> tuple[Int[Array, " review"], int]:
        """Each rating's place among the distinct ratings, from 0, and how many there are."""
        return self._covariate("rating", "levels")

    def labels(self, column: str) -> tuple[Int[Array, " review"], int]:
        """Each review's class, to be predicted, and how many there are. No cell may be blank."""
        return self._covariate(column, "labels")

    def linear(self, weights: Float[Array, "word column"]) -> Float[Array, "review column"]:
        """The sparse matrix of word counts times `weights`."""
        bag = self.words
        reviews = owners(bag.ends[:-1], len(bag.words))
        terms = bag.counts[:, None] * weights[bag.words]
        return jax.ops.segment_sum(terms, reviews, self.n_reviews, indices_are_sorted=True)

    def anchors(self, count: int) -> Float[Array, "count word"]:
        """For `count` kinds of item, the words that mark each, as an even share of the corpus's word count."""
        if len(self.word_priors.get("anchors", ())) != count:
            raise AnchorsWanted(count)
        return self.word_priors["anchors"]

    def seeds(self, count: int) -> Float[Array, "count word"]:
        """Likewise for `count` aspects, the words that `aspect_words` gave the first; the others have none."""
        seeds = self.word_priors.get("seeds", np.zeros((0, self.n_words), np.float32))
        if len(seeds) > count:
            raise InputError(f"{len(seeds)} aspects are named, but there are only {count}. Ask for more aspects.")
        return jax.numpy.pad(seeds / count, ((0, count - len(seeds)), (0, 0)))

    @property
    def n_seeded(self) -> int:
        return len(self.word_priors.get("seeds", ()))

    def _covariate(self, column: str, kind: Kind) -> tuple[Array, int]:
        key = f"{kind}:{column}"
        if key not in self.covariates:
            raise CovariateWanted(column, kind)
        return self.covariates[key], dict(self.n_labels)[key]

    def count(self, dim: str) -> Array:
        """How many times each position along a padded dimension counts in the density."""
        weights = self.weights | {"review": self.weight}
        return weights[dim] if dim in weights else jax.numpy.arange(self.sizes[dim]) < self.real_sizes[dim]


def padded_size(size: int, dim: str) -> int:
    """A power of two up to 2,048; then four sizes to each doubling; and 16 once the padding would cost."""
    power = 1 << max(size - 1, 63).bit_length()
    costly = 2**14 if dim in PADDED else 2**24  # the kernel skips spare tokens and sentences
    step = power if power <= 2048 else power // 8 if power <= costly else power // 32
    return max(-(-size // step), 1) * step


def on_device(data: Data) -> Data:
    """Data that is split across hosts cannot be put again."""
    return data if isinstance(data.user, jax.Array) else jax.device_put(data)


def build(
    encoding: Encoding,
    rows: Rows,
    *,
    lowering: Lowering = "numba",
    sizes: Mapping[str, int] | None = None,
    weight: float = 1.0,
) -> Data:
    """Pad any rows, such as a corpus, a minibatch or a shard.

    `sizes` may set the padded size of `user`, `item`, `review`, `word`, `sentence` and `token`. The
    caller must replace the code -1.
    """
    real = encoding.sizes | {"review": len(rows), "token": int(rows.counts.data.sum(dtype=np.int64))}
    real["sentence"] = len(rows.sentences.sentence_offsets) - 1 if rows.sentences else 0
    size = {dim: padded_size(n, dim) for dim, n in real.items()} | {dim: max(n, 1) for dim, n in (sizes or {}).items()}

    family, families = encoding.families

    def pad(values: Any, fill: Any = 0, along: str = "review") -> Any:
        return np.pad(values, (0, size[along] - len(values)), constant_values=fill)

    def scalar(value: float, dtype: type) -> Any:
        return np.array(value, dtype)

    return Data(
        user=pad(rows.user),
        item=pad(rows.item),
        rating=pad(np.where(rows.rated, rows.rating, encoding.rating_mean), encoding.rating_mean),
        rated=pad(rows.rated),
        weight=pad(np.full(len(rows), weight)),
        words=_bag_of_sentences(rows.sentences, size, lowering)
        if rows.sentences
        else _bag(rows.counts, size["review"], size["token"], lowering),
        family=pad(family[: size["word"]], along="word"),
        covariates={key: pad(values) for key, values in rows.covariates.items()},
        word_priors={name: _to_width(prior, size["word"]) for name, prior in encoding.word_priors.items()},
        rating_mean=scalar(encoding.rating_mean, float),
        rating_sd=scalar(encoding.rating_sd, float),
        returning=scalar(encoding.returning, float),
        real_sizes={dim: scalar(real[dim], np.int32) for dim in ("user", "item", "word")},
        held={},
        known={},
        weights={},
        n_users=size["user"],
        n_items=size["item"],
        n_words=size["word"],
        n_families=len(families),
        n_tokens=size["token"],
        suggested_topics=encoding.suggested_topics,
        n_labels=tuple((c.key, len(c.labels)) for c in encoding.covariates),
    )


def merge_words(data: Data, counts: csr_array, by: str) -> Data:
    """Move all the words of each user or item to its first review.

    Where the mixture weights depend on nothing but that id, this leaves the total likelihood as it
    is, and the kernel has far fewer entries to visit.
    """
    n = counts.shape[0]
    _, first, group = np.unique(getattr(data, by)[:n], return_index=True, return_inverse=True)
    merged = csr_array((np.ones(n, np.float32), (first[group], np.arange(n))), (n, n)) @ counts
    merged.sort_indices()
    return replace(data, words=_bag(merged, data.n_reviews, padded_size(merged.nnz, "token"), data.words.lowering))


def _to_width(table: np.ndarray, width: int) -> Any:
    return np.pad(table[:, :width], ((0, 0), (0, max(width - table.shape[1], 0))))


def _bag_of_sentences(tokens: Tokens, size: Mapping[str, int], lowering: Lowering) -> Bag:
    ends: Any = np.pad(tokens.sentence_offsets, (0, size["sentence"] + 1 - len(tokens.sentence_offsets)), mode="edge")
    bag = _padded_bag(tokens.text_offsets, tokens.words, np.int8(1), size["review"], size["token"], lowering)
    return replace(bag, sentence_ends=ends[1:].astype(np.int32))


def _bag(counts: csr_array, n_documents: int, n_entries: int, lowering: Lowering) -> Bag:
    return _padded_bag(
        counts.indptr, counts.indices, np.asarray(counts.data, np.float32), n_documents, n_entries, lowering
    )


def _padded_bag(
    offsets: np.ndarray, words: np.ndarray, counts: Any, n_documents: int, n_entries: int, lowering: Lowering
) -> Bag:
    arrays: list[Any] = [
        np.pad(offsets[1:], (0, n_documents + 1 - len(offsets)), constant_values=offsets[-1]).astype(np.int32)
    ]
    for values, dtype in (words, np.int32), (counts, counts.dtype):
        arrays.append(aligned((n_entries,), dtype))
        arrays[-1][: len(words)] = values
    return Bag(arrays[0], arrays[1], arrays[2], lowering)
