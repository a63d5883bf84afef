"""The usual script: a file, `CountVectorizer`, and tomotopy with learnt priors.

python benchmarks/peers/pipeline.py FILE SWEEPS
"""

import sys
import warnings

import numpy as np
import polars as pl
import tomotopy
from sklearn.feature_extraction.text import CountVectorizer

warnings.simplefilter("ignore")
vectorizer = CountVectorizer(stop_words="english", min_df=5, max_df=0.5)
counts = vectorizer.fit_transform(pl.read_parquet(sys.argv[1], columns=["text"])["text"])
words = vectorizer.get_feature_names_out()
model = tomotopy.LDAModel(k=20, seed=0)
for start, stop in zip(counts.indptr, counts.indptr[1:], strict=False):
    model.add_doc(np.repeat(words[counts.indices[start:stop]], counts.data[start:stop]).tolist())
model.train(int(sys.argv[2]), workers=2)
for topic in range(model.k):
    print(topic, *(word for word, _ in model.get_topic_words(topic)))
