"""The words whose share of a topic is clearly higher lately than it was before."""

from typing import Any

import numpy as np

from themery.core.arrays import largest
from themery.models.streaming.word_lists import WordLists

Rise = dict[str, Any]

# The minibatches between two looks: about as many as the recent counts remember.
LOOK_EVERY = 5
_MOST_RISING, _MOST_REMEMBERED = 10, 1000
# A rising word is in this many recent documents, and this many times as common as it was. Its G
# statistic is beyond what chance gives in a steady stream.
_FEWEST_MENTIONS, _LEAST_RISE, _LEAST_EVIDENCE = 3.0, 2.0, 16.0


def rising(lists: WordLists) -> list[Rise]:
    """The words that are rising now, topic by topic, the clearest first."""
    return [rise for topic in range(len(lists.lengths)) for rise in _rising_in(lists, topic)]


def _rising_in(lists: WordLists, topic: int) -> list[Rise]:
    recent, lasting = lists.of(topic, "recent"), lists.of(topic, "lasting")
    recent_total = float(recent.sum())
    earlier_total = float(lasting.sum()) - recent_total
    if not earlier_total > recent_total / 4 > 0:
        return []
    places = np.flatnonzero(recent >= _FEWEST_MENTIONS)
    now = recent[places].astype(np.float64)
    before = np.maximum(lasting[places] - now, 0) + 0.5
    pooled = (now + before) / (recent_total + earlier_total)
    share, was = now / recent_total, before / earlier_total
    evidence = 2 * (now * np.log(share / pooled) + before * np.log(was / pooled))
    evidence[share < _LEAST_RISE * was] = 0
    return [
        {
            "topic": topic,
            "word": lists.spelling(int(lists.of(topic, "words")[places[best]])),
            "rise": float(share[best] / was[best]),
            "share": float(share[best]),
            "evidence": float(evidence[best]),
        }
        for best in largest(evidence, _MOST_RISING).tolist()
        if evidence[best] >= _LEAST_EVIDENCE
    ]


def with_new_rises(log: list[Rise], now: list[Rise], documents: int, step: int) -> list[Rise]:
    """The log of rises, with those that have just begun. One that goes on keeps its first entry."""
    fresh = {(rise["topic"], rise["word"]): rise for rise in now}
    updated = []
    for old in log:
        is_open = old["step"] >= step - 3 * LOOK_EVERY
        goes_on = is_open and fresh.pop((old["topic"], old["word"]), None)
        updated.append(old | {"step": step} if goes_on else old)
    updated += [rise | {"documents": documents, "step": step} for rise in fresh.values()]
    return updated[-_MOST_REMEMBERED:]
