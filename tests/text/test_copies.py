import numpy as np

import themery
from themery import Corpus
from themery.text.copies import find_sources

WORDS = np.array([f"w{a}{b}x" for a in "abcdefghijklmnop" for b in "abcdefghijklmnop"])


def drawn(n_documents, length, words=WORDS):
    return np.random.default_rng(0).choice(words, (n_documents, length)).tolist()


def test_copies_and_near_copies_are_one_source():
    lists = drawn(50, 60)
    edited = [word if place % 15 else "changed" for place, word in enumerate(lists[1])]
    more = [lists[0], edited, lists[2][:40], ["dear", "senator", *lists[3], "yours"]]
    half = lists[4][:20] + lists[5][:20] + lists[6][:20]
    found = find_sources(Corpus.from_tokens([*lists, *more, half, [], []]))
    assert found.tolist() == [*range(50), 0, 1, 2, 3, 50, 51, 52]


def test_documents_with_the_same_few_words_are_not_copies():
    assert find_sources(Corpus.from_tokens(drawn(200, 200, WORDS[:10]))).max() == 199
    counts = np.random.default_rng(0).multinomial(200, [0.1] * 10, 200)
    assert find_sources(Corpus.from_counts(counts, WORDS[:10].tolist())).max() == 199


def test_short_answers_stay_apart_and_retweets_do_not():
    post = "So this is what they did to our library"
    texts = ["The price is too high"] * 3 + [post, f"RT @ann: {post} https://t.example/1"]
    texts += ["Why was my card payment declined?", "Why was my card payment reverted?"]
    assert find_sources(Corpus.from_texts(texts, language="en")).tolist() == [0, 1, 2, 3, 3, 4, 5]


def test_a_short_row_that_is_repeated_whole_is_one_source():
    texts = ["Slow delivery"] * 20 + ["High price"] * 40
    corpus = Corpus.from_texts(texts, {"shop": ["a"] * 20 + ["b", "c"] * 20}, language="en")
    assert find_sources(corpus).tolist() == [0] * 20 + list(range(1, 41))


def test_documents_in_passages_are_compared_whole():
    texts = [" ".join(words) for words in drawn(20, 90)]
    corpus = themery.read([*texts, texts[3]], language="en", split=30)
    assert len(corpus) > 40
    assert find_sources(corpus).tolist() == [*range(20), 3]
    assert find_sources(corpus.take(np.arange(len(corpus))[::-1])).tolist() == [*range(20), 3]


def test_translations_are_one_source():
    corpus = Corpus.from_tokens(drawn(5, 20), {"story": ["a", "b", "a", None, None]})
    assert find_sources(corpus, "story").tolist() == [0, 1, 0, 2, 3]


def test_a_loose_version_joins_only_a_text_that_is_widely_copied():
    lists = drawn(130, 60)
    versions = [lists[0][:30] + other[:30] for other in lists[2:52]]
    once = lists[1][:30] + lists[60][:30]
    mixed = [text for version in versions for text in (lists[0], version)]
    found = find_sources(Corpus.from_tokens([*mixed, lists[1], once]))
    assert (found[1:100:2] == 0).mean() > 0.7
    assert found[-1] != found[-2]
