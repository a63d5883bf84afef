"""Every kernel at work on tiny inputs, as lines of hashes: `python -m tests.kernels.every_kind`.

Run it on two machines, and compare the lines, to see which results have the same bits on both.
"""

import hashlib
import pkgutil
from importlib import import_module

import numpy as np

import themery
from tests.drawn import SMALL, drawn
from tests.kinds import estimator_and_corpus
from tests.models.neighbour.short_texts import short_texts
from tests.planted import disjoint_topics, drawn_from
from themery import analysis, kernels
from themery.analysis.mutual_information import mutual_information
from themery.analysis.search import Segment
from themery.inference.gibbs.chain import UNASSIGNED
from themery.inference.gibbs.token_places import TokenPlaces
from themery.kernels.cluster_packing import pack_rows, packed_room, unpack_rows
from themery.kernels.streaming_stick_breaking import add_up_mass
from themery.kernels.text_tokens import renumber
from themery.models.anchors.gibbs_start import topics_drawn_from
from themery.models.registry import KINDS
from themery.runtime.workers import Workers
from themery.steering.applying import apply_edit
from themery.text import token_spans
from themery.text.copies import Shingles, find_sources


def texts():
    """Enough distinct words for phrases to be sought, and one to be found."""
    rng, letters = np.random.default_rng(0), np.array(list("abcdefghiklmnoprstuvw"))
    words = ["".join(word) for word in rng.choice(letters, (1500, 7))]
    return [" ".join([*rng.choice(words, 50), "red fox" * (row < 40)]) for row in range(200)]


def fits():
    """A name, an estimator and its corpus: each kind, then the ways that those leave out."""
    for kind in KINDS:
        yield kind, *estimator_and_corpus(kind)
    corpus, _ = drawn_from(disjoint_topics(6, 50), 1100, 60, 0.2)
    for n_topics in (40, 300):
        yield f"lda-{n_topics}", themery.LDA(n_topics, max_sweeps=12), corpus
    yield "neighbour-vectors", themery.NeighbourLDA(6), short_texts(120, noise=0.2)[0]
    corpus = estimator_and_corpus("lda")[1]
    yield "anchors-kl", themery.AnchorWords(4, recovery="kl"), corpus
    for method in ("batch", "online"):
        yield f"lda-{method}", themery.LDA(5, learning_method=method, max_iter=3), corpus
    pictures = themery.ImageTopics(4, max_sweeps=12, **SMALL)
    yield "pictures", pictures, pictures.read(*drawn(20))


def results():
    """A name, and the arrays that came of it."""
    for name, estimator, corpus in fits():
        yield name, estimator.fit(corpus).model_.word_weights, estimator.transform(corpus)
    read = themery.read(texts(), language="en")
    yield "reading", read.words, token_spans(texts()[0], read.recipe, read.vocabulary)
    yield "copies", find_sources(read.take([0, 1, 0, 2]))
    yield "repeats", Shingles(read.take([1])).may_repeat(read)
    yield "index", Segment.build(read, slice(0, 20)).positions
    for split in (5, "paragraphs"):
        marked_up = ["One fox.\n\nTwo <br> foxes</p> 中文。 <br"] * 3
        cut = themery.read(marked_up, language="en", split=split)
        yield f"passages-{split}", cut.parents.starts, cut.words
    estimator, corpus = estimator_and_corpus("lda")
    model = estimator.fit(corpus).model_
    yield "coherence", analysis.npmi(model, corpus)
    yield "left-to-right", analysis.left_to_right(model, corpus.take([0, 1])).log_likelihood
    yield "information", mutual_information(model, corpus, 3).topics
    yield "map", analysis.document_map(model, corpus)["position"].to_numpy()
    yield "drawn", topics_drawn_from(model, corpus, np.random.default_rng(0))
    yield "edited", apply_edit(model, corpus, themery.edits.DeleteTopic(0)).model.word_weights
    places = TokenPlaces(corpus, model.assignments.topics, model.topic_ids, Workers(1))
    tokens = np.arange(0, corpus.n_tokens, 2)
    places[tokens] = UNASSIGNED
    yield "settled", places.drawn(tokens, UNASSIGNED, model.word_weights, model.doc_prior, 0)
    # Only a cluster, or a great deal of text, would reach these.
    renumber(ids := np.array([2, 0], np.int32), np.array([5, 6, 7], np.int32))
    counts, rows = np.arange(32, dtype=np.int32).reshape(2, 16) % 3, np.array([1])
    packed = np.zeros(packed_room(1, 16), np.uint16)
    pack_rows(counts, rows, np.empty(16, np.int32), packed)
    unpack_rows(counts, rows - 1, packed)
    mass, listed = np.zeros(3, np.float32), np.array([[2, 0], [0, 1]], np.int32)
    add_up_mass(listed, np.ones((2, 2), np.float32), np.array([2, 1]), mass)
    yield "large", ids, packed, counts, mass


def line_of(name, *arrays):
    hashes = (hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()[:12] for array in arrays)
    return " ".join([name, *hashes])


def kernels_not_run():
    names = [module.name for module in pkgutil.iter_modules(kernels.__path__)]
    return {
        f"{found.__module__}.{found.__name__}"
        for name in names
        for found in vars(import_module(f"themery.kernels.{name}")).values()
        if getattr(found, "targetoptions", {}).get("nogil") and not found.signatures
    }


if __name__ == "__main__":
    for result in results():
        print(line_of(*result), flush=True)
    print("Not run:", *sorted(kernels_not_run()))
