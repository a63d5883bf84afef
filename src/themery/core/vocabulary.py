"""The word types of a corpus or a model."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import repeat
from typing import overload

import numpy as np

from themery.core.arrays import Array
from themery.core.errors import CorpusError, UnknownError


class Vocabulary(Sequence[str]):
    """A sequence of words; a word's position is its id.

    In a corpus of several languages each word also has a language, so that English *chat* and
    French *chat* are two words. Otherwise `languages` is None.
    """

    def __init__(self, words: Iterable[str], languages: Iterable[str] | None = None) -> None:
        self.words = tuple(words)
        self.languages = None if languages is None else tuple(languages)
        types = list(zip(self.words, self.languages, strict=True)) if self.languages else self.words
        if len(set(types)) < len(types):
            repeated = [word for word, count in Counter(types).most_common(5) if count > 1]
            raise CorpusError(f"The vocabulary repeats {repeated}. Give each word once.")

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[str]: ...
    def __getitem__(self, index: int | slice) -> str | Sequence[str]:
        return list(self.words[index]) if isinstance(index, slice) else self.words[index]

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self._ids_by_word

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Vocabulary):
            return (self.words, self.languages) == (other.words, other.languages)
        return isinstance(other, list | tuple) and self.words == tuple(other)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} words: {', '.join(self.words[:5])}, ...>"

    @cached_property
    def _ids_by_word(self) -> dict[str, tuple[int, ...]]:
        ids: dict[str, tuple[int, ...]] = {}
        for position, word in enumerate(self.words):
            ids[word] = (*ids.get(word, ()), position)
        return ids

    def ids(self, word: str, language: str | None = None) -> tuple[int, ...]:
        """The ids of a word as it is spelt here: one for each language that has it, or none."""
        found = self._ids_by_word.get(word, ())
        if language is None or self.languages is None:
            return found
        return tuple(position for position in found if self.languages[position] == language)

    def spelt(self, ids: Array) -> list[str]:
        """The words that have these ids."""
        return [self.words[word] for word in ids.tolist()]

    def ids_in(self, other: "Vocabulary") -> Array:
        """For each word here, its id in `other`, or -1."""
        if other.languages is None:  # Each word has one id, which a plain lookup finds far sooner.
            places = dict(zip(other.words, range(len(other)), strict=True))
            return np.fromiter(map(places.get, self.words, repeat(-1)), np.int32, len(self))
        languages = self.languages or (None,) * len(self)
        matches = map(other.ids, self.words, languages)
        return np.fromiter((ids[0] if ids else -1 for ids in matches), np.int32, len(self))

    @cached_property
    def by_language(self) -> dict[str, Array]:
        """The word ids of each language; empty when there is only one."""
        codes = np.array(self.languages or ())
        return {str(code): np.flatnonzero(codes == code) for code in np.unique(codes)}

    def of_language(self, language: str | None) -> Array:
        """The word ids of one language, or of all."""
        if language is None or self.languages is None:
            return np.arange(len(self))
        if language not in self.by_language:
            known = ", ".join(self.by_language)
            raise UnknownError(f"There are no words in {language!r}. The languages are {known}.")
        return self.by_language[language]

    def take(self, ids: Iterable[int]) -> "Vocabulary":
        """The vocabulary of just these words, in this order."""
        chosen = list(ids)
        languages = [self.languages[i] for i in chosen] if self.languages else None
        return Vocabulary((self.words[i] for i in chosen), languages)
