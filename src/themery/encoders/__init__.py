"""Sentence encoders, which give each text a vector that says what it means.

hub         finding a model's files, and downloading them
bert        a BERT model's weights as an eight-bit ONNX graph
networks    from pieces of words to a state for each, on ONNX Runtime
encoder     from texts to vectors, by one of those or by a user's own object
corpora     the vectors of a corpus, and of new documents for a fitted model
"""

from themery.encoders.corpora import encoded, encoded_like, encoder_of
from themery.encoders.encoder import Encoder

__all__ = ["Encoder", "encoded", "encoded_like", "encoder_of"]
