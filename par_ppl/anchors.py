"""Words that mark kinds of item, found from what different reviews of one item have in common."""

import numpy as np
from jaxtyping import Float
from scipy.sparse import csr_array, diags_array

from par_ppl.encoding import Encoding, Rows

MOST_REVIEWS = 50_000
DAMPING = 0.02  # of the reviews, up to 200: added to a word's count of reviews, so that rare words weigh little
OWN = 0.05  # the weight of a review's likeness to itself, which is all there is where items have one review
ROUNDS, ROTATIONS = 6, 50


def anchored(encoding: Encoding, rows: Rows) -> Encoding:
    """With anchors from these rows, if it has room for any."""
    if "anchors" not in encoding.word_priors:
        return encoding
    count, step = len(encoding.word_priors["anchors"]), 1 + len(rows) // MOST_REVIEWS
    sample = np.argsort(rows.item, kind="stable")[np.arange(len(rows)) // 10 % step == 0]  # in runs, to keep pairs
    shares = find_anchors(rows.counts[sample], rows.item[sample], count)
    return encoding.with_prior("anchors", shares * encoding.n_tokens / count)


def find_anchors(counts: csr_array, item: np.ndarray, count: int) -> Float[np.ndarray, "count word"]:
    """Each row sums to 1, or is 0 if there is nothing to find.

    Twice as many factors as are wanted are taken from the words' covariance across reviews of the same
    item, and rotated until each has few words. Those are kept on which an item's reviews agree best.
    """
    present = (counts > 0).astype(np.float32)
    present = present @ diags_array((present.sum(0) + min(1 + DAMPING * len(item), 200)) ** -0.5)
    present = diags_array(((present * present).sum(1) + 1e-9) ** -0.5) @ present
    members = csr_array((np.ones(len(item), np.float32), (item, np.arange(len(item)))))
    siblings = np.bincount(item)[item, None].astype(np.float32)

    def scores(directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each review's, and the sum of those of the other reviews of its item."""
        own = present @ directions
        own -= own.mean(0)
        return own, (members @ own)[item] - own

    def covariance(directions: np.ndarray) -> np.ndarray:
        own, others = scores(directions)
        pull = (others + OWN * own) / siblings
        return present.T @ (pull - pull.mean(0))

    basis = np.random.default_rng(0).standard_normal((counts.shape[1], 3 * count + 10), np.float32)
    for _ in range(ROUNDS):
        basis = np.linalg.qr(covariance(basis))[0]
    variances, directions = (x[..., : -2 * count - 1 : -1] for x in np.linalg.eigh(basis.T @ covariance(basis)))
    loadings = _varimax(basis @ directions * np.sqrt(variances.clip(0)))
    # n kinds differ in only n − 1 ways: the last is marked by the words that the others lack.
    strengths = np.linalg.norm(loadings, axis=0)
    rest = -loadings @ strengths / (strengths.max() + 1e-30) * (loadings.max(1) < -loadings.min(1))
    marks = np.column_stack([loadings, rest / 2]).clip(0) ** 2
    own, others = scores(marks)
    agreement = ((others + OWN * own) * own / siblings).sum(0) / ((own**2).sum(0) + 1e-30)
    kept = marks[:, np.argsort(-agreement * np.sqrt(marks.sum(0)))[:count]].T
    return np.pad(kept / (kept.sum(1, keepdims=True) + 1e-30), ((0, count - len(kept)), (0, 0)))


def _varimax(loadings: Float[np.ndarray, "word factor"]) -> Float[np.ndarray, "word factor"]:
    """Kaiser's rotation, with each factor's long tail on the positive side."""
    rotated = loadings
    for _ in range(ROTATIONS):
        squares = rotated * rotated
        left, _, right = np.linalg.svd(loadings.T @ (rotated * (squares - squares.mean(0))))
        rotated = loadings @ (left @ right)
    return rotated * np.sign((rotated * rotated * rotated).sum(0))
