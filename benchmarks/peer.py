"""The peer: scikit-learn's tokenizer, then 200 sweeps of tomotopy's LDA with 30 topics, on every core."""

import sys

import pandas as pd
import tomotopy
from sklearn.feature_extraction.text import CountVectorizer

if __name__ == "__main__":
    analyse = CountVectorizer(stop_words="english").build_analyzer()
    model = tomotopy.LDAModel(k=30, min_df=5, seed=0)
    for text in pd.read_parquet(sys.argv[1], columns=["text"])["text"]:
        if words := analyse(text):
            model.add_doc(words)
    model.train(200, workers=0)
