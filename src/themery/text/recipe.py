"""How text became words: everything needed to treat new text identically, as plain data."""

from dataclasses import dataclass, field, fields
from typing import Any

from themery.text.languages.codes import UNKNOWN
from themery.text.languages.scripts import CHINESE, LATIN


@dataclass
class Rules:
    """What is done to the documents of one language. Every word here is already normalised.

    Attributes:
        spaced: Whether text in an unspaced script came already cut into words.
        letter_spaced: Whether such text has a space after every character, which is taken out.
        hyphenated: Whether a hyphen at a line's end breaks a word, which is mended.
        derived_stop_words: More stop words, which were learnt from the documents.
        keep_words: Words that no filter drops, the user's phrases among them.
        given_phrases: Runs of words from the user's lists; joined before anything is dropped.
        found_phrases: Runs of content words that were found statistically.
        small_phrases: In short texts, negated words and verbs with particles, such as `top_up`.
        handles: Whether an @name is an address, and so is dropped.
        of_one_source: Words that were dropped for being peculiar to one value of `across`.
        min_docs: The threshold that was applied, whether the user chose it or not.
        capped: Whether `max_words` dropped any word.
    """

    language: str = UNKNOWN
    script: str = LATIN
    spaced: bool = False
    stop_words: list[str] = field(default_factory=list)
    derived_stop_words: list[str] = field(default_factory=list)
    keep_words: list[str] = field(default_factory=list)
    given_phrases: list[list[str]] = field(default_factory=list)
    found_phrases: list[list[str]] = field(default_factory=list)
    too_common: list[str] = field(default_factory=list)
    min_docs: int = 1
    capped: bool = False
    letter_spaced: bool = False
    hyphenated: bool = False
    small_phrases: list[str] = field(default_factory=list)
    handles: bool = False
    of_one_source: list[str] = field(default_factory=list)

    @property
    def chinese(self) -> bool:
        """Whether Han characters are read as Chinese, at the cost of loading its dictionary."""
        return self.language in ("zh", UNKNOWN) or (
            self.script == CHINESE and self.language != "ja"
        )


@dataclass
class Recipe:
    """The typed form of `Corpus.recipe`.

    Attributes:
        verbatim: Whether the words were given as tokens or counts, and so never normalised.
        rules: One for each language, the commonest first.
        tokenizer: `{"pattern": ...}`, or the `name` and `fingerprint` of a function.
        min_docs, max_share, max_words: As the user gave them; None adapts to the corpus.
        columns: The `Documents.columns` of the input.
        boilerplate: The hashes of the lines and sentences to drop; None if none were sought.
        across: The column of authors, countries or sources, whose own words were dropped.
        rows: The settings of `read` that chose the documents among the input's rows.
    """

    verbatim: bool = True
    rules: list[Rules] = field(default_factory=lambda: [Rules()])
    lemmas: bool = False
    tokenizer: dict[str, str] | None = None
    split: str | int | None = None
    min_docs: int | None = None
    max_share: float | None = None
    max_words: int | None = None
    columns: dict[str, list[str]] = field(default_factory=dict)
    date_format: str | None = None
    rows: dict[str, Any] | None = None
    boilerplate: list[int] | None = None
    across: str | None = None

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Recipe":
        known = {item.name: stored[item.name] for item in fields(cls) if item.name in stored}
        if "rules" in known:
            known["rules"] = [Rules(**rules) for rules in known["rules"]]
        return cls(**known)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"rules": [vars(rules).copy() for rules in self.rules]}

    @property
    def scripts(self) -> dict[str, str]:
        return {rules.language: rules.script for rules in self.rules}

    def rules_for(self, language: str | None) -> Rules:
        """The rules of a language; those of the main one when it has none."""
        return next((rules for rules in self.rules if rules.language == language), self.rules[0])
