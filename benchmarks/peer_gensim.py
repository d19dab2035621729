# /// script
# requires-python = "<3.14"
# dependencies = ["gensim>=4.4"]
# ///
"""gensim's LDA, in an environment of its own because it builds on no Python after 3.13.

uv run --python 3.13 benchmarks/peer_gensim.py COUNTS.npz TOPICS PASSES OUT.npz
"""

import sys
import time

import numpy as np
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel
from scipy.sparse import load_npz

counts, topics, passes, out = sys.argv[1:]
documents = [list(words) for words in Sparse2Corpus(load_npz(counts), documents_columns=False)]
began = time.perf_counter()
model = LdaModel(documents, int(topics), passes=int(passes), alpha="auto", eval_every=0, random_state=0)
np.savez(out, seconds=time.perf_counter() - began, topics=model.get_topics(), alpha=model.alpha)
