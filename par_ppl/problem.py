"""A model with the rows that it is to be fitted to, in the forms that inference takes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from par_ppl import data as data_module
from par_ppl import posterior as factors
from par_ppl.anchors import anchored
from par_ppl.data import Data
from par_ppl.encoding import Encoding, Rows
from par_ppl.kernel import Lowering
from par_ppl.posterior import Posterior
from par_ppl.program import Program
from par_ppl.sharding import split
from par_ppl.streaming import Stream


@dataclass(frozen=True, eq=False)
class Problem:
    program: Program
    options: dict[str, Any]
    encoding: Encoding
    rows: Rows
    lowering: Lowering
    built_in: str | None = None
    """The model's name, if it is one of ours."""
    sizes: dict[str, int] | None = None
    """Padded sizes, in place of the smallest that hold the rows."""
    prepare: Callable[[Data], Data] = lambda data: data
    """The last step in building the data, such as giving it values to hold."""
    start: dict[str, np.ndarray] = field(default_factory=dict)
    """The padded free numbers of the sites that start from an older fit."""
    devices: list[Any] = field(default_factory=list)
    """Those to split the reviews across. Their number must divide the padded number of reviews."""
    stream: Stream | None = None

    @cached_property
    def padded(self) -> Data:
        return self.prepare(data_module.build(self.encoding, self.rows, lowering=self.lowering, sizes=self.sizes))

    @cached_property
    def fastest(self) -> Data:
        """For the total density only."""
        data = self.merged(self.padded)
        return split(data, self.devices, words=not self.program.reads_words) if self.devices else data

    @cached_property
    def stepped(self) -> bool:
        return self.encoding.is_stepped(self.rows.rating[self.rows.rated])

    def split(self, held_out: np.ndarray) -> tuple[Problem, Encoding, Rows]:
        """The problem without the rows under a mask, padded to share this one's compiled code; and those rows."""
        encoding, rows = self.encoding.subset(self.rows, ~held_out)
        theirs, others = self.encoding.subset(self.rows, held_out)
        sizes = self.padded.sizes | {"token": self.padded.n_tokens}
        if (sentences := self.padded.words.sentence_ends) is not None:
            sizes["sentence"] = len(sentences)
        kept = replace(self, encoding=anchored(encoding, rows), rows=rows, sizes=sizes)
        return kept, replace(encoding, labels=theirs.labels), others

    @cached_property
    def exact(self) -> Data:
        """With no padding, for what cannot mask it."""
        return self.prepare(
            data_module.build(self.encoding, self.rows, lowering=self.lowering, sizes=self.encoding.sizes)
        )

    def merged(self, data: Data) -> Data:
        """The same total density, sooner."""
        by = self.program.merge_by
        return data_module.merge_words(data, self.rows.counts, by) if by else data

    def trimmed(self, posterior: Posterior) -> Posterior:
        dims, sizes = self.program.dims, self.encoding.sizes
        return {name: factors.trimmed(factor, dims[name], sizes) for name, factor in posterior.items()}
