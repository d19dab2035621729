"""A fitted linear classifier as plain arrays, which need no JAX to apply."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, repeat
from math import fsum

import numpy as np
import pandas as pd
from jaxtyping import Float


@dataclass(frozen=True, eq=False)
class Weights:
    classes: list[str]
    features: list[str]
    matrix: Float[np.ndarray, "feature class"]
    bias: Float[np.ndarray, " class"]
    scales: dict[str, float]
    """The prior's scale for each family of features."""

    @cached_property
    def rows(self) -> dict[str, int]:
        return {feature: row for row, feature in enumerate(self.features)}

    def logits(self, features: Iterable[str]) -> Float[np.ndarray, " class"]:
        rows = [row for row in map(self.rows.get, features) if row is not None]
        return self.bias + self.matrix.take(rows, 0).sum(0, float)

    @cached_property
    def differences(self) -> dict[str, float]:
        """What each feature adds to `log_odds`."""
        return dict(zip(self.features, np.subtract(*self.matrix.T, dtype=float).tolist(), strict=True))

    @cached_property
    def base(self) -> float:
        return float(np.subtract(*self.bias))

    def log_odds(self, features: Iterable[str]) -> float:
        """Of the first of two classes."""
        return self.base + fsum(map(self.differences.get, features, repeat(0.0)))

    def plus(self, other: Weights) -> Weights:
        classes = list(dict.fromkeys(self.classes + other.classes))
        features = list(dict.fromkeys(self.features + other.features))
        matrix, bias = np.zeros((len(features), len(classes)), np.float32), np.zeros(len(classes))
        for each in self, other:
            columns = pd.Index(classes).get_indexer(each.classes)
            matrix[np.ix_(pd.Index(features).get_indexer(each.features), columns)] += each.matrix
            bias[columns] += each.bias
        return Weights(classes, features, matrix, bias, self.scales)

    def only(self, kept: np.ndarray) -> Weights:
        """The features under a mask, to three digits."""
        return replace(self, features=list(compress(self.features, kept)), matrix=self.matrix[kept].astype(np.float16))
