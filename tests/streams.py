"""A stream of four themes, in which a new word takes the place of an old one."""

import numpy as np

THEMES = [
    "wheat barley tractor harvest soil orchard cattle plough meadow grain sheep fence",
    "anchor harbour mast rudder sailor voyage tide compass keel lighthouse deck reef",
    "violin melody chorus piano rhythm trumpet concert opera guitar harmony drum flute",
    "senate ballot voter mayor treaty motion cabinet debate reform tariff veto quorum",
]
OLD, NEW = "wheat", "quinoa"


def stream_of(count, change_at=None, seed=0):
    """Token lists. From row `change_at` on, `NEW` stands wherever `OLD` would."""
    rng, weights = np.random.default_rng(seed), 1 / np.arange(2, 14)
    themes = np.array([theme.split() for theme in THEMES], object)
    words = rng.choice(12, (count, 15), p=weights / weights.sum())
    rows = themes[rng.integers(4, size=(count, 1)), words]
    if change_at is not None:
        rows[change_at:][rows[change_at:] == OLD] = NEW
    return rows.tolist()


def texts_of(rows):
    return [" and the ".join(row) + "." for row in rows]


def topic_with(model, word):
    return int(model.word_weights[:, model.vocabulary.ids(word)[0]].argmax())
