"""Each step from text to words, with its counts. No word is named, so it may be published."""

from collections.abc import Iterator

from themery.core.messages import counted
from themery.text.filters import AUTOMATIC_MAX_SHARES
from themery.text.languages.codes import language_name
from themery.text.recipe import Recipe, Rules


def in_words(items: list[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _too_many(max_share: float | None, noun_of_rows: str) -> str:
    if max_share is not None:
        return f"over {100 * max_share:g}% of the {noun_of_rows}s"
    limits = ", or ".join(
        f"in over {share:.0%} and among the most widespread {1 / one_in:.0%} of words"
        for share, one_in in AUTOMATIC_MAX_SHARES
    )
    return f"too many of the distinct {noun_of_rows}s ({limits})"


def _dropped(rules: Rules, max_share: float | None, noun_of_rows: str) -> list[str]:
    lists = [
        (rules.stop_words, "a list of {}", "stop word"),
        (rules.derived_stop_words, "{} learnt from the documents", "stop word"),
        (rules.too_common, f"{{}} found in {_too_many(max_share, noun_of_rows)}", "word"),
        (rules.of_one_source, "{} peculiar to one source", "word"),
    ]
    dropped = [text.format(counted(len(words), noun)) for words, text, noun in lists if words]
    if rules.min_docs > 1:
        dropped.append(f"words found in fewer than {rules.min_docs:,} {noun_of_rows}s")
    return dropped


def preprocessing_steps(recipe: Recipe, noun_of_rows: str) -> Iterator[str]:
    """Sentences on what was done to the text, in order.

    The frequency filters count the corpus's rows, each a "document" or a "passage".
    """
    if recipe.boilerplate:
        yield f"We removed boilerplate: {counted(len(recipe.boilerplate), 'repeated passage')}."
    languages = ", ".join(language_name(rules.language) for rules in recipe.rules)
    form = "reduced to dictionary forms" if recipe.lemmas else "normalised but not stemmed"
    cutter = " by a tokenizer of our own" if recipe.tokenizer else ""
    subject = f"The text ({languages})" if languages else "The text"
    yield f"{subject} was cut into words{cutter}, which were {form}."
    for rules in recipe.rules:
        we = f"In {language_name(rules.language)}, we" if len(recipe.rules) > 1 else "We"
        steps = []
        if dropped := _dropped(rules, recipe.max_share, noun_of_rows):
            steps.append(f"dropped {in_words(dropped)}")
        if n_phrases := len(rules.found_phrases) + len(rules.small_phrases):
            steps.append(f"joined {counted(n_phrases, 'phrase')} found in the text")
        if rules.given_phrases:
            steps.append(f"joined {counted(len(rules.given_phrases), 'listed phrase')}")
        if rules.keep_words:
            steps.append(f"exempted {counted(len(rules.keep_words), 'word')} from the filters")
        if rules.capped:
            steps.append("capped the size of the vocabulary")
        if steps:
            yield f"{we} {'; '.join(steps)}."
