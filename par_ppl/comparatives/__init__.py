"""Comparative sentences in Korean and English (after Yang and Ko, ACL 2009). Only training imports JAX."""

from par_ppl.comparatives.classifier import Classifier, load
from par_ppl.comparatives.evaluation import evaluate, paper_table
from par_ppl.comparatives.finding import find, find_in_blocks, least_sure
from par_ppl.comparatives.training import corpus, train

__all__ = ["Classifier", "corpus", "evaluate", "find", "find_in_blocks", "least_sure", "load", "paper_table", "train"]
