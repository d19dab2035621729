"""The built-in models: one numpyro program a file."""

from par_ppl.models.hft import hft
from par_ppl.models.lda import lda
from par_ppl.models.maxent import maxent
from par_ppl.models.par import par
from par_ppl.models.ratings_only import ratings_only
from par_ppl.models.spar import spar

__all__: list[str] = ["hft", "lda", "maxent", "par", "ratings_only", "spar"]
