"""Anchor topics that several languages share (Yuan, Van Durme and Boyd-Graber 2018)."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from themery.core.advice import Advice, Setting
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError
from themery.core.parts.common import LanguagesPart
from themery.models.anchors.anchoring import Anchoring
from themery.models.anchors.estimator import AnchorWords
from themery.models.anchors.part import AnchorsPart
from themery.models.validation import must_be, non_negative
from themery.runtime.monitor import Monitor
from themery.text.languages.dictionaries import link_words, low_coverage_note


@dataclass(eq=False, repr=False)
class MultilingualAnchors(AnchorWords):
    """Each topic has an anchor in every language, and those anchors translate each other.

    Each language's words are then recovered from its own documents alone.

    Args:
        dictionary: A path, pairs of words, or a list of both. Words that are spelt alike in two
            languages are linked without it.
        anchors: For each of the first topics, its words in any of the languages, or a mapping from
            language to words. A language that is left out gets the dictionary's translations.
        remove_pairs: Pairs of words that are not to be linked.
        borrow: The share of a word's topics, from 0 to 1, that it takes from its translations.
            Labels then carry across better, but an edit in one language reaches the others.

    The other arguments are `AnchorWords`'s. After a fit, `links_` has the pairs of words, their
    coverage and notes, and `unaligned_` the topics for which the dictionary had no anchors.

    Example:
        >>> tokens = [["cat", "dog"], ["tax", "law"], ["Katze", "Hund"], ["Steuer", "Recht"]]
        >>> corpus = Corpus.from_tokens(tokens, language=["en", "en", "de", "de"])
        >>> pairs = [("cat", "Katze"), ("tax", "Steuer")]
        >>> linked = MultilingualAnchors(2, dictionary=pairs, anchors=[["cat"], ["tax"]])
        >>> linked.fit(corpus).anchors_
        [['Katze', 'cat'], ['Steuer', 'tax']]
    """

    kind = "multilingual-anchors"
    _usual_alpha = 0.5

    _: KW_ONLY
    dictionary: Any = None
    remove_pairs: Any = None
    borrow: float = 0.0
    min_anchor_share: float = 0.003

    @property
    def unaligned_(self) -> list[int]:
        return list(AnchorsPart.of(self._fitted()).unaligned)

    def _start(self, corpus: Corpus, languages: LanguagesPart | None, pairs: Array) -> Anchoring:
        if (share := non_negative("borrow", self.borrow)) > 1:
            raise must_be("borrow", "a share from 0 to 1", self.borrow)
        return replace(super()._start(corpus, languages, pairs), borrow=share)

    def _languages(self, corpus: Corpus, monitor: Monitor) -> LanguagesPart:
        links = link_words(self.dictionary, corpus, self.remove_pairs)
        self.links_ = links = replace(
            links, notes=(*links.notes, *low_coverage_note(links.coverage))
        )
        for message in links.notes:
            monitor.note(message)
        if not len(links.pairs) and self.anchors is None:
            raise CorpusError(
                "No word of one language is linked to a word of another, so no anchors can be "
                "shared.",
                Advice(
                    "Link some with {}, or give anchors in each language.", Setting("dictionary")
                ),
            )
        return links.as_part()
