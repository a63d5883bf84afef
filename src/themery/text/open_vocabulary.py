"""Words with no fixed vocabulary: a stream cannot know which of them will turn out to be rare."""

from dataclasses import replace
from typing import Any

from themery.core.advice import Advice, Setting
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.errors import SettingError
from themery.core.vocabulary import Vocabulary
from themery.text.apply_recipe import MAX_TOKENS
from themery.text.build import as_texts
from themery.text.learn_recipe import learn
from themery.text.options import WordOptions
from themery.text.recipe import Recipe
from themery.text.transform import read_like

# Fewer documents than this may all be about one thing, whose words must not be dropped for ever.
_FEWEST_FOR_SHARES = 1000


def opening_options(**given: Any) -> WordOptions:
    """The word settings of `themery.read`, checked for a stream."""
    options = WordOptions.check(**given)
    if options.min_docs or options.max_words:
        raise SettingError(
            "A stream takes every word as it comes, and rare words fade from its topics by "
            "themselves.",
            Advice("Leave out {} and {}.", Setting("min_docs"), Setting("max_words")),
        )
    return replace(options, min_docs=1, max_words=MAX_TOKENS)


def read_opening(documents: Documents, options: WordOptions) -> Corpus:
    """A stream's first documents, which settle its languages, stop words and phrases."""
    if options.max_share is None and len(documents) < _FEWEST_FOR_SHARES:
        options = replace(options, max_share=1.0)
    corpus = learn(documents, options).checked()
    return replace(corpus, recipe=corpus.recipe | {"max_words": None})


def read_unbounded(source: Any, recipe: dict[str, Any]) -> Corpus:
    """Documents as the recipe cuts them, in a vocabulary of all their own words.

    `source` is a list of texts or of token lists, `Documents` or a `Corpus`.
    """
    steps = Recipe.from_json(recipe)
    split = None
    if isinstance(source, Corpus):
        if source.recipe == recipe or source.documents.texts is None or steps.verbatim:
            return source
        split = False
    unfiltered = recipe | {"min_docs": 1, "max_words": None}
    nothing = Vocabulary([], [] if len(steps.rules) > 1 else None)
    if not len(source):
        source = replace(Documents.numbered(0), texts=as_texts([]))
    corpus = read_like(source, unfiltered, nothing, grow=True, paths=False, split=split)
    return replace(corpus, recipe=recipe, notes=())
