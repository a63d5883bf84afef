"""Corpora in several languages with known answers."""

import numpy as np

from themery.core.corpus import Corpus
from themery.core.topic_matching import match_topics
from themery.text.languages.dictionaries import language_numbers

THEMES = {
    "en": ["dog cat horse bird fish mouse", "tax court judge money bank lawyer"],
    "de": ["hund katze pferd vogel fisch maus", "steuer gericht richter geld kasse anwalt"],
    "fr": ["chien chat cheval oiseau poisson souris", "impôt cour juge argent banque avocat"],
}


def theme_pairs(one, other):
    return list(zip(*(" ".join(THEMES[code]).split() for code in (one, other)), strict=True))


def theme_rows(codes=("en", "de"), n_each=30):
    """Documents on two themes by turns. Those with one `story` are on the same theme."""
    rng = np.random.default_rng(0)
    return [
        {
            "lang": code,
            "story": f"s{story}",
            "text": " ".join(rng.choice(THEMES[code][story % 2].split(), 12)),
        }
        for code in codes
        for story in range(n_each)
    ]


def themed(codes=("en", "de")):
    rows = theme_rows(codes)
    metadata = {"story": [row["story"] for row in rows]}
    tokens = [row["text"].split() for row in rows]
    return Corpus.from_tokens(tokens, metadata, [row["lang"] for row in rows])


class Planted:
    """Each language is the first with its words renamed: 5 topics over 200 words."""

    def __init__(self, seed, codes=("de", "en"), linked=False):
        self.rng = rng = np.random.default_rng(seed)
        self.codes, n_documents = codes, 200
        topic_word = rng.dirichlet(np.full(200, 0.05), 5)
        tokens, truth = [], []
        for code in codes:
            if code == codes[0] or not linked:
                doc_topic = rng.dirichlet(np.full(5, 0.1), n_documents)
            topics = _draws(rng, np.repeat(doc_topic, 50, axis=0))
            words = _draws(rng, topic_word[topics]).reshape(n_documents, 50)
            tokens += [[f"{code}{word}" for word in row] for row in words.tolist()]
            truth.append(topics)
        self.truth = np.concatenate(truth)
        metadata = {"story": list(range(n_documents)) * len(codes)}
        self.corpus = Corpus.from_tokens(tokens, metadata, np.repeat(codes, n_documents).tolist())

    def dictionary(self, coverage, scrambled=False):
        """Pairs from the first language into each of the others."""
        pairs = []
        for code in self.codes[1:]:
            words = self.rng.choice(200, int(200 * coverage), replace=False)
            others = self.rng.permutation(words) if scrambled else words
            pairs += [
                (f"{self.codes[0]}{a}", f"{code}{b}") for a, b in zip(words, others, strict=True)
            ]
        return pairs

    def alignment(self, model):
        """The share of the other languages' tokens that are right by the first one's topics."""
        found = model.parts["assignments"]["topics"]
        first = language_numbers(self.corpus.vocabulary)[self.corpus.words] == 0
        table = np.zeros((5, 5))
        np.add.at(table, (found[first], self.truth[first]), 1)
        names = match_topics(table, np.eye(5))[1]
        return np.mean(names[found[~first]] == self.truth[~first])


def _draws(rng, chances):
    return (rng.random((len(chances), 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)
