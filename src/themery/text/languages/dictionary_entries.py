"""A dictionary's entries, normalised like the text and found in the vocabulary."""

from functools import cached_property
from itertools import combinations, permutations

import polars as pl

from themery.core.vocabulary import Vocabulary
from themery.reading.dictionaries import WordTable, meanings, without_lead_in
from themery.text.apply_recipe import entry_parts
from themery.text.languages.codes import language_code
from themery.text.recipe import Recipe
from themery.text.stop_words import function_words
from themery.text.tokens.normalize import fold, has_lemmas, lemmas_of, phrase_names
from themery.text.tokens.token_ids import strings

PAIR_SCHEMA = {"left": pl.Int64, "right": pl.Int64}

# A way of reading the columns that fits this few rows, beside the best way, fits them by chance.
_CHANCE_SHARE = 0.1
_GENERIC_HEADERS = {"source", "target", "word", "term", "translation", "from", "to"}
# Fewer entries than this were typed for this corpus, and mean just the forms that they name.
_FEWEST_FOR_INFLECTIONS = 1000
_LONGEST_GLOSS = 3


class Matcher:
    """Finds entries among the words of each language."""

    def __init__(self, vocabulary: Vocabulary, recipe: Recipe) -> None:
        self.vocabulary, self.recipe = vocabulary, recipe
        self.codes = list(vocabulary.by_language)
        self._inflections: dict[str, pl.DataFrame] = {}

    @cached_property
    def spellings(self) -> dict[str, pl.DataFrame]:
        """Each language's words: `id`, and `key` in lower case."""
        words = strings(self.vocabulary.words)
        return {
            code: pl.DataFrame({"id": ids, "key": fold(words.gather(ids), code)})
            for code, ids in self.vocabulary.by_language.items()
        }

    def _with_inflections(self, code: str) -> pl.DataFrame:
        """A dictionary lists *stock*, and the text has *stocks* too."""
        if code not in self._inflections:
            table = self.spellings[code]
            if not self.recipe.lemmas and has_lemmas(code):
                reduced = table.with_columns(key=fold(lemmas_of(table["key"], code), code))
                table = pl.concat([table, reduced]).unique()
            self._inflections[code] = table
        return self._inflections[code]

    def _keys(self, entries: pl.Series, code: str) -> pl.Series:
        if code == "en":
            entries = without_lead_in(entries)
        if self.recipe.verbatim:
            return fold(entries, code).str.replace_all(" ", "_")
        rules = self.recipe.rules_for(code)
        return phrase_names(entry_parts(entries.to_list(), self.recipe, rules, segmented=False))

    def found(self, entries: pl.DataFrame, code: str, inflected: bool = False) -> pl.DataFrame:
        """`row` and `id` for each `entry` that is a word of this language."""
        distinct = entries.select(pl.col("entry").unique())
        if distinct.height:
            distinct = distinct.with_columns(key=self._keys(distinct["entry"], code))
        else:
            distinct = distinct.with_columns(key=pl.col("entry"))
        words = self._with_inflections(code) if inflected else self.spellings[code]
        return entries.join(distinct.join(words, on="key"), on="entry").select("row", "id").unique()

    def pairs(self, table: WordTable) -> pl.DataFrame:
        """`left` and `right` word ids, and the `row` of the table that links them."""
        stated, skipped = self._header(table)
        columns = [meanings(column).filter(pl.col("row") >= skipped) for column in table.columns]
        inflected = len(table.columns[0]) >= _FEWEST_FOR_INFLECTIONS and not table.exact
        parts = [pl.DataFrame(schema={"row": pl.get_index_type(), **PAIR_SCHEMA})]
        chance = 0 if table.is_short else _CHANCE_SHARE
        readings = (
            self._stated_readings(stated) if stated else self._likely_readings(columns, chance)
        )
        for (first, second, one, other), rows in readings.items():
            left = columns[first] if rows is None else columns[first].join(rows, on="row")
            left = self.found(left, one, inflected).rename({"id": "left"})
            right = columns[second].join(left, on="row", how="semi")
            right = self.found(right, other, inflected).rename({"id": "right"})
            parts.append(left.join(right, on="row"))
            if table.languages:
                untranslated = left.join(parts[-1], on="left", how="anti")
                parts.append(self._by_glosses(untranslated, columns[second], other))
        return pl.concat(parts)

    def _by_glosses(self, words: pl.DataFrame, glosses: pl.DataFrame, code: str) -> pl.DataFrame:
        """Pair words that no one word translates with the parts of a gloss like "stock market"."""
        glosses = glosses.join(words, on="row", how="semi")
        parts = (
            glosses.with_columns(without_lead_in(glosses["entry"]).str.split(" "))
            .filter(pl.col("entry").list.len() <= _LONGEST_GLOSS)
            .explode("entry", empty_as_null=False)
            .filter(~pl.col("entry").is_in(list(function_words(code))))
        )
        return words.join(self.found(parts, code).rename({"id": "right"}), on="row")

    def _header(self, table: WordTable) -> tuple[tuple[str, ...], int]:
        """The columns' languages if they are stated, and the number of rows that are no entry."""
        if table.languages:
            return table.languages, 0
        for row in range(min(5, len(table.columns[0]) - 1)):
            cells = [(column[row] or "").strip() for column in table.columns]
            codes = tuple(map(language_code, cells))
            if len(set(codes) & set(self.codes)) > 1:
                return codes, row + 1
            if {cell.lower() for cell in cells} <= _GENERIC_HEADERS:
                return (), row + 1
        return (), 0

    def _stated_readings(self, stated: tuple[str, ...]) -> "_Readings":
        known = [column for column, code in enumerate(stated) if code in self.codes]
        return {
            (first, second, stated[first], stated[second]): None
            for first, second in combinations(known, 2)
            if stated[first] != stated[second]
        }

    def _likely_readings(self, columns: list[pl.DataFrame], chance: float) -> "_Readings":
        """Which languages each two columns hold. A row follows the commonest way that it fits.

        So a file may run in either direction, or in both, or hold several languages.
        """
        rows = [
            {code: self.found(column, code).select("row").unique() for code in self.codes}
            for column in columns
        ]
        fitting = {
            (first, second, one, other): rows[first][one].join(rows[second][other], on="row")
            for first, second in combinations(range(len(columns)), 2)
            for one, other in permutations(self.codes, 2)
            if rows[first][one].height and rows[second][other].height
        }
        least = chance * max((fit.height for fit in fitting.values()), default=0)
        readings: _Readings = {}
        taken: dict[tuple[int, int], pl.DataFrame] = {}
        for reading in sorted(fitting, key=lambda reading: -fitting[reading].height):
            fit, two = fitting[reading], reading[:2]
            if two in taken:
                fit = fit.join(taken[two], on="row", how="anti")
            if fit.height and fit.height >= least:
                readings[reading] = fit if two in taken else None
                taken[two] = pl.concat([taken.get(two, fit), fit])
        return readings

    def alike(self) -> pl.DataFrame:
        """`left` and `right` ids of the words that two languages spell alike, accents apart."""
        bare = pl.col("key").str.normalize("NFD").str.replace_all("[\u0300-\u036f]", "")
        words = [table.with_columns(bare) for table in self.spellings.values()]
        joined = [one.join(other, on="key") for one, other in combinations(words, 2)]
        return pl.concat(joined).select(left="id", right="id_right")


# Two columns and their two languages: the rows to read that way, or None for all.
_Readings = dict[tuple[int, int, str, str], pl.DataFrame | None]
