"""Any number of reviews like those of the largest corpus in PAR's paper, drawn as PAR has it."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import par_ppl as pp
from par_ppl.text import Tokens

PAPER_REVIEWS, TYPES, LENGTH = 88_865, 21_320, 86.5
PROPERTIES, ASPECTS = 10, 20
BLOCK = 20_000  # reviews
VOCABULARY = pd.Index([f"w{n:05}" for n in range(TYPES)])
FILLERS = [" the", " and", " was", " of a", ", in", " to", "", " it", " we", " with", ".", "."]  # one follows each word


def blocks(reviews):
    """Frames, each with its words and their offsets. Words follow Zipf's law. A user has 8 reviews, an item 100."""
    rng = np.random.default_rng(0)
    users, items = reviews // 8, reviews // 100
    theta, pi = rng.dirichlet(np.full(PROPERTIES, 0.5), items), rng.dirichlet(np.full(ASPECTS, 0.5), users)
    strengths, user_bias = (
        rng.normal(0, 0.4, (items, 1)) + rng.normal(0, 0.4, (items, ASPECTS)),
        rng.normal(0, 0.3, users),
    )
    topics = rng.gamma(0.3, size=(PROPERTIES + ASPECTS, TYPES)) * rng.permutation(1 / (np.arange(TYPES) + 10))
    urns = np.array([rng.choice(TYPES, 2**18, p=topic / topic.sum()) for topic in topics], np.int32)
    for start in range(0, reviews, BLOCK):
        size = min(BLOCK, reviews - start)
        user, item, share = rng.integers(users, size=size), rng.integers(items, size=size), rng.random((size, 1))
        rating = rng.normal(3.5 + (pi[user] * strengths[item]).sum(1) + user_bias[user], 0.7).round().clip(1, 5)
        lengths = rng.poisson(rng.gamma(3, LENGTH / 3, size))
        counts = rng.multinomial(lengths, np.hstack([(1 - share) * theta[item], share * pi[user]]))
        topic = np.repeat(np.tile(np.arange(len(topics)), size), counts.ravel())
        words = urns[topic, rng.integers(urns.shape[1], size=len(topic))]
        frame = pd.DataFrame({"user": user, "item": item, "rating": rating}).astype({"user": "str", "item": "str"})
        yield frame, words, np.cumsum(np.append(0, lengths), dtype=np.int32)


def write(path, reviews):
    """As Parquet, with as many stop words and marks again as there are words."""
    rng, phrases, writer = np.random.default_rng(1), pa.array([w + f for w in VOCABULARY for f in FILLERS]), None
    for frame, words, offsets in blocks(reviews):
        pieces = phrases.take(words * len(FILLERS) + rng.integers(len(FILLERS), size=len(words)))
        table = pa.table(frame).append_column("text", pc.binary_join(pa.ListArray.from_arrays(offsets, pieces), " "))
        writer = writer or pq.ParquetWriter(path, table.schema.remove_metadata())
        writer.write_table(table)
    writer.close()


def tokenised(reviews):
    frames, parts = zip(*((f, Tokens(VOCABULARY, w, at, np.unique(at))) for f, w, at in blocks(reviews)), strict=True)
    return pp.Corpus(pd.concat(frames, ignore_index=True), Tokens.joined(parts), None, {})
