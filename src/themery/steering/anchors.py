"""What each edit does to an anchor model: it changes the anchors, and the topics follow at once."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from themery.core.arrays import largest
from themery.core.corpus import Corpus
from themery.core.errors import EditError, SettingError
from themery.core.model import TopicModel
from themery.inference.transform import with_proportions
from themery.models.anchors.anchoring import MAX_TOPICS, Anchoring, Side, recover_topics
from themery.models.anchors.part import AnchorsPart
from themery.models.anchors.words import flaw_in, weak_anchors, with_translations
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers
from themery.steering import edits
from themery.text import find_word

# A split with no words is seeded from this many of the topic's top words.
_SPLIT_AMONG = 15


class AnchorDraft:
    """One edit's working copy of a model's anchors."""

    def __init__(self, model: TopicModel, corpus: Corpus) -> None:
        self.model, self.corpus = model, corpus
        self.state = Anchoring.of(model)
        self.priors = dict(zip(model.topic_ids, model.doc_prior.tolist(), strict=True))
        self.pairs = model.translations

    def _ids(self, words: Iterable[str], language: str | None) -> list[int]:
        vocabulary, recipe = self.model.vocabulary, self.model.recipe
        ids = list(dict.fromkeys(find_word(word, vocabulary, recipe, language) for word in words))
        for word in set(ids) & set(self.state.stopped):
            raise EditError(f"{vocabulary[word]!r} is a stop word. Bring it back to use it.")
        return ids

    def _side_of(self, word: int) -> Side:
        return next(side for side in self.state.sides(self.corpus) if side.own([word]))

    def _anchors(self, topic: int, side: Side) -> list[dict[str, Any]]:
        return [anchor for anchor, _ in side.anchors(self.state) if anchor["topic"] == topic]

    def _release(self, topic: int, words: list[int]) -> None:
        """Forget what earlier edits asked of these words in this topic."""
        state = self.state
        state.banned = [ban for ban in state.banned if ban[0] != topic or ban[1] not in words]
        state.raised = [rise for rise in state.raised if rise[0] != topic or rise[1] not in words]
        state.leanings = [
            pair for pair in state.leanings if pair[0] != topic or pair[1] not in words
        ]

    def _unanchor(self, topic: int, words: list[int]) -> None:
        """An anchor that would have no word left stays, so that its topic keeps its meaning."""
        for anchor in self.state.anchors:
            rest = [word for word in anchor["words"] if word not in words]
            if anchor["topic"] == topic and 0 < len(rest) < len(anchor["words"]):
                self.state.reword(anchor, rest, self.corpus)

    def _new_topic(self, words: list[int], prior: float) -> None:
        state = self.state
        if len(self.priors) >= MAX_TOPICS:
            raise EditError(f"An anchor model can have at most {MAX_TOPICS:,} topics.")
        topic = state.next_topic
        try:
            lists = with_translations(words, state.sides(self.corpus), self.pairs, self.corpus)
        except SettingError as error:
            raise EditError(error.message) from None
        for own in lists:
            state.add(topic, own)
        self.priors[topic] = prior

    def _drop_topic(self, topic: int) -> None:
        state = self.state
        del self.priors[topic]
        state.anchors = [anchor for anchor in state.anchors if anchor["topic"] != topic]
        state.banned = [ban for ban in state.banned if ban[0] != topic]
        state.raised = [rise for rise in state.raised if rise[0] != topic]
        state.leanings = [pair for pair in state.leanings if pair[0] != topic]
        state.unaligned = [other for other in state.unaligned if other != topic]

    def set_anchors(self, edit: edits.SetAnchors) -> None:
        state = self.state
        words = self._ids(edit.words, edit.language)
        state.banned = [ban for ban in state.banned if ban[0] != edit.topic or ban[1] not in words]
        for side in state.sides(self.corpus):
            if own := side.own(words):
                self._set_in_language(edit.topic, own, side)

    def _set_in_language(self, topic: int, words: list[int], side: Side) -> None:
        """While any of its anchor is left, a topic only leans towards the new words."""
        state = self.state
        held = side.own(state.words_of(topic))
        self._release(topic, [word for word in held if word not in words])
        for anchor in self._anchors(topic, side):
            state.reword(anchor, [word for word in anchor["words"] if word in words], self.corpus)
        state.anchors = [anchor for anchor in state.anchors if anchor["words"]]
        if self._anchors(topic, side):
            state.leanings += [[topic, word] for word in words if word not in held]
        else:
            self._release(topic, words)
            state.add(topic, words)
            state.unaligned = [other for other in state.unaligned if other != topic]

    def add_word(self, edit: edits.AddWord) -> None:
        (word,) = self._ids([edit.word], edit.language)
        self._release(edit.topic, [word])
        if word not in self.state.words_of(edit.topic):
            self.state.leanings.append([edit.topic, word])
        self.state.raised.append([edit.topic, word, -1])

    def promote_word(self, edit: edits.PromoteWord) -> None:
        word, *rivals = self._ids([edit.word, edit.above], edit.language)
        if not self._side_of(word).own(rivals):
            raise EditError("A word can move only above another word of the same language.")
        if not self.model.word_weights[self.model.position(edit.topic), rivals[0]]:
            raise EditError(f"{edit.above!r} is not in topic {edit.topic}.")
        self.state.banned = [ban for ban in self.state.banned if ban != [edit.topic, word]]
        self.state.raised.append([edit.topic, word, rivals[0]])

    def remove_word(self, edit: edits.RemoveWord) -> None:
        words = self._ids([edit.word], edit.language)
        self._take_from(edit.topic, words)

    def _take_from(self, topic: int, words: list[int]) -> None:
        self._release(topic, words)
        self._unanchor(topic, words)
        self.state.banned += [[topic, word] for word in words]

    def stop_word(self, edit: edits.StopWord) -> None:
        state = self.state
        (word,) = self._ids([edit.word], edit.language)
        taken = {other for anchor in state.anchors for other in anchor["words"]} | {word}
        side = self._side_of(word)
        for anchor in (anchor for anchor in state.anchors if anchor["words"] == [word]):
            # The word most particular to the topic, among its leaders, takes over as its anchor.
            leaders = self._leaders(anchor["topic"], side, taken)
            weights = self.model.word_weights[:, leaders]
            particular = weights[self.model.position(anchor["topic"])] / weights.sum(axis=0)
            state.reword(anchor, [leaders[int(particular.argmax())]], self.corpus)
        for topic in self.priors:
            self._release(topic, [word])
            self._unanchor(topic, [word])
        state.raised = [rise for rise in state.raised if rise[2] != word]
        state.stopped.append(word)

    def restore_word(self, edit: edits.RestoreWord) -> None:
        word = find_word(edit.word, self.model.vocabulary, self.model.recipe, edit.language)
        if word not in self.state.stopped:
            raise EditError(f"No edit has made {edit.word!r} a stop word.")
        self.state.stopped.remove(word)

    def _leaders(self, topic: int, side: Side, taken: set[int]) -> list[int]:
        weights = self.model.word_weights[self.model.position(topic), side.ids]
        weights = np.where(np.isin(side.ids, list(taken)), 0, weights)
        best = largest(weights, _SPLIT_AMONG)
        if not weights.any():
            raise EditError(f"Topic {topic} has no other word to anchor it. Delete it instead.")
        return [int(word) for word in side.ids[best[weights[best] > 0]]]

    def create_topic(self, edit: edits.CreateTopic) -> None:
        prior = float(self.model.doc_prior.mean())
        self._new_topic(self._ids(edit.words, edit.language), prior)

    def split_topic(self, edit: edits.SplitTopic) -> None:
        if edit.stay:
            raise EditError("An anchor model is split by the words that go. Leave out stay.")
        words = self._ids(edit.words, edit.language) or self._least_typical(edit)
        for anchor in self.state.anchors:
            if anchor["topic"] == edit.topic and set(anchor["words"]) <= set(words):
                # Splitting off a whole anchor takes back a merge, if the topic has another.
                if len(self._anchors(edit.topic, self._side_of(anchor["words"][0]))) == 1:
                    raise EditError(
                        f"Those words are the whole anchor of topic {edit.topic}. Name the words "
                        "of the part that should leave it."
                    )
                self.state.anchors = [other for other in self.state.anchors if other is not anchor]
        self._take_from(edit.topic, words)
        self._new_topic(words, self.priors[edit.topic])

    def _least_typical(self, edit: edits.SplitTopic) -> list[int]:
        """The top word whose context is least like the topic's other top words'."""
        sides = self.state.sides(self.corpus)
        wanted = self.model.vocabulary.of_language(edit.language)
        side = next(side for side in sides if side.own([int(wanted[0])]))
        taken = {word for anchor in self.state.anchors for word in anchor["words"]}
        untranslated = set(side.ids.tolist()) - set(self.pairs.ravel().tolist())
        leaders = self._leaders(edit.topic, side, taken | untranslated if sides[1:] else taken)
        roots = np.sqrt(side.counted.contexts(np.array(side.local(leaders))))
        return [leaders[int((roots * roots.mean(axis=0)).sum(axis=1).argmin())]]

    def delete_topic(self, edit: edits.DeleteTopic) -> None:
        if len(self.priors) == 1:
            raise EditError(f"Topic {edit.topic} is the last one, and a model needs one.")
        self._drop_topic(edit.topic)

    def merge_topics(self, edit: edits.MergeTopics) -> None:
        """Both anchors stay: one tandem anchor would keep only what the two have in common."""
        state = self.state
        if edit.keep == edit.absorb:
            raise EditError(f"Topic {edit.keep} cannot be merged with itself.")
        for anchor in state.anchors:
            if anchor["topic"] == edit.absorb:
                anchor["topic"] = edit.keep
        kept = state.leanings_of(edit.keep)
        state.leanings += [
            [edit.keep, word] for word in state.leanings_of(edit.absorb) if word not in kept
        ]
        state.banned = [
            ban
            for ban in state.banned
            if ban[0] != edit.keep or [edit.absorb, ban[1]] in state.banned
        ]
        self.priors[edit.keep] += self.priors[edit.absorb]
        self._drop_topic(edit.absorb)


def edit_topics(
    model: TopicModel, corpus: Corpus, edit: edits.Edit, workers: Workers, next_topic: int = 0
) -> TopicModel:
    """The edited topics alone, for a preview: the documents' weights are all zero."""
    draft = AnchorDraft(model, corpus)
    draft.state.next_topic = max(draft.state.next_topic, next_topic)
    edit.handler("anchors")(draft, edit)
    state = draft.state
    topic_ids = list(draft.priors)
    if flaw := flaw_in(state, corpus):
        raise EditError(flaw)
    return replace(
        model,
        topic_ids=topic_ids,
        word_weights=recover_topics(
            corpus, state, topic_ids, workers, Monitor(), model, draft.pairs
        ),
        doc_weights=np.zeros((len(corpus), len(topic_ids)), np.float32),
        doc_prior=np.array(list(draft.priors.values())),
        names={topic: name for topic, name in model.names.items() if topic in draft.priors},
        parts={**model.parts, "anchors": state.as_part()},
    )


def apply_edit(
    model: TopicModel, corpus: Corpus, edit: edits.Edit, workers: Workers, next_topic: int = 0
) -> TopicModel:
    """The model after an edit, with its documents' proportions found again."""
    edited = edit_topics(model, corpus, edit, workers, next_topic)
    return with_proportions(edited, corpus, workers, Monitor())


def notes_on(
    before: TopicModel, after: TopicModel, corpus: Corpus, workers: Workers
) -> tuple[str, ...]:
    """Warnings about the anchors that an edit made."""
    old = AnchorsPart.of(before).anchors
    return tuple(weak_anchors(Anchoring.of(after), corpus, workers, known=old))
