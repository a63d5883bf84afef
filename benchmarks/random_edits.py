"""Random edits of every kind, and how well each was obeyed (Smith-Renner et al. 2020)."""

import numpy as np

from themery import edits

SHOWN = 20
KINDS = (
    *("add-word", "remove-word", "promote-word", "stop-word", "remove-document", "merge"),
    *("split", "create", "delete", "rename", "must-link", "cannot-link"),
)


def random_edit(verb, model, corpus, rng):
    """An edit such as a user makes: on the words and documents that are on display."""
    topic, other = rng.choice(model.topic_ids, 2, replace=False).tolist()
    top, others = model.top_words(topic, SHOWN), model.top_words(other, SHOWN)
    strangers = [word for word in others if word not in top] or others
    mixed = rng.permutation(top).tolist()
    higher, lower = sorted(rng.choice(len(top), 2, replace=False))
    best_rows = np.argsort(-model.doc_topic[:, model.position(topic)])[:SHOWN]
    makers = {
        "add-word": lambda: edits.AddWord(topic, rng.choice(strangers)),
        "remove-word": lambda: edits.RemoveWord(topic, mixed[0]),
        "promote-word": lambda: edits.PromoteWord(topic, top[lower], top[higher]),
        "stop-word": lambda: edits.StopWord(mixed[0]),
        "remove-document": lambda: edits.RemoveDocument(
            topic, corpus.ids[int(rng.choice(best_rows))]
        ),
        "merge": lambda: edits.MergeTopics(topic, other),
        "split": lambda: edits.SplitTopic(topic, mixed[::2], stay=mixed[1::2]),
        "create": lambda: edits.CreateTopic(mixed[:3] + rng.permutation(others)[:2].tolist()),
        "delete": lambda: edits.DeleteTopic(topic),
        "rename": lambda: edits.RenameTopic(topic, mixed[0].title()),
        "must-link": lambda: edits.MustLink([mixed[0], rng.choice(strangers)]),
        "cannot-link": lambda: edits.CannotLink(mixed[:2]),
    }
    return makers[verb]()


def _rank(values, place):
    """From 0; a value of zero is not listed at all, and so is last."""
    return int((values > values[place]).sum()) if values[place] > 0 else len(values) - 1


def _shown(model, topic, words):
    return np.isin(words, model.top_words(topic, SHOWN)).mean()


def control(edit, before, after, corpus, refined=False):
    """1 when the model did just what was asked. Overshooting earns no more than 1."""

    def rank(model, word):
        return _rank(model.word_weights[model.position(edit.topic)], model.vocabulary.ids(word)[0])

    def moved(old, new, asked):
        return 1.0 if old == asked == new else min(1.0, (old - new) / (old - asked or 1))

    new_topic = after.topic_ids[-1]
    match edit:
        case edits.AddWord(word=word):
            return moved(rank(before, word), rank(after, word), 0)
        case edits.RemoveWord(word=word):
            return moved(rank(before, word), rank(after, word), len(after.vocabulary) - 1)
        case edits.PromoteWord(word=word, above=above):
            if refined:
                return float(rank(after, word) < rank(after, above))  # Both have moved since.
            return moved(rank(before, word), rank(after, word), rank(before, above))
        case edits.RemoveDocument(topic=topic, document=document):
            row = corpus.documents.row(document)
            old, new = (_rank(m.doc_weights[:, m.position(topic)], row) for m in (before, after))
            return moved(old, new, len(corpus) - 1)
        case edits.StopWord(word=word):
            return float(not after.word_weights[:, after.vocabulary.ids(word)[0]].any())
        case edits.MergeTopics(keep=keep, absorb=absorb):
            parents = before.top_words(keep, SHOWN) + before.top_words(absorb, SHOWN)
            return np.isin(after.top_words(keep, SHOWN), parents).mean()
        case edits.SplitTopic(topic=topic, words=words, stay=stay):
            return (_shown(after, new_topic, words) + _shown(after, topic, stay)) / 2
        case edits.CreateTopic(words=words):
            return _shown(after, new_topic, words)
        case edits.DeleteTopic(topic=topic):
            return float(topic not in after.topic_ids)
        case edits.RenameTopic(topic=topic, name=name):
            return float(after.name(topic) == name)
        case edits.MustLink(words=words):
            return float(any(_shown(after, topic, words) == 1 for topic in after.topic_ids))
        case edits.CannotLink(words=words):
            return float(all(_shown(after, topic, words) < 1 for topic in after.topic_ids))


def instability(edit, before, after):
    """The mean share of top words replaced, over the topics that the edit does not name."""
    named = [getattr(edit, name, None) for name in ("topic", "keep", "absorb")]
    others = [t for t in before.topic_ids if t in after.topic_ids and t not in named]
    return np.mean([1 - _shown(after, topic, before.top_words(topic, SHOWN)) for topic in others])
