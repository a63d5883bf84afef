"""The words of pictures' captions, which have a recipe and a vocabulary of their own."""

from dataclasses import replace
from typing import Any

import numpy as np

from themery.core.advice import Advice, Setting
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.errors import CorpusError, SettingError
from themery.core.vocabulary import Vocabulary
from themery.text.learn_recipe import learn
from themery.text.options import WordOptions
from themery.text.transform import read_like

# A word that most pictures have is still true of them, and words annotate better than phrases.
_USUAL = {"max_share": 1.0, "phrases": False}
_AS_TAGS = {"tokenizer": r"[^;\s](?:[^;]*[^;\s])?", "stop_words": False, "min_docs": 1}
# Text drops these, but a caption's numbers are there to be seen.
_NUMBERS = "zero one two three four five six seven eight nine ten"


def learn_caption_words(
    documents: Documents, tagged: bool, options: dict[str, Any]
) -> dict[str, Any] | None:
    """JSON values from which `caption_corpus` cuts captions; None if there are none."""
    texts = documents.texts
    if options.get("split"):
        raise SettingError("split cuts long texts into passages. It does not apply to pictures.")
    if texts is None or not texts.str.contains(r"\S").any():
        return None
    given = {name: value for name, value in options.items() if value is not None}
    settings = WordOptions.check(**_USUAL | (_AS_TAGS if tagged else {}) | given)
    if settings.tokenizer is None:
        found = texts.str.to_lowercase().str.extract_all(r"\w+").explode().drop_nulls().unique()
        numbers = found.filter(found.str.contains(rf"^(\d{{1,2}}|{_NUMBERS.replace(' ', '|')})$"))
        kept = {*settings.keep_words, *(set(numbers) - set(settings.stop_words))}
        settings = replace(settings, keep_words=sorted(kept))
    captioned = documents.take(texts.str.contains(r"\S").arg_true().to_numpy())
    try:
        corpus = learn(captioned, settings).checked()
    except CorpusError as error:
        raise CorpusError(
            "The captions cannot be used.",
            error.message,
            Advice("To fit without them, use {}.", Setting("text", "none")),
        ) from None
    words = corpus.vocabulary
    languages = words.languages and list(words.languages)
    return {"recipe": corpus.recipe, "words": list(words), "languages": languages}


def caption_corpus(corpus: Corpus) -> Corpus | None:
    """The captions of a corpus of pictures, row for row; None if no picture has a word."""
    learnt = corpus.recipe.get("pictures", {}).get("captions")
    documents = corpus.documents
    if learnt is None or documents.texts is None:
        return None
    vocabulary = Vocabulary(learnt["words"], learnt["languages"])
    cut = read_like(documents.texts, learnt["recipe"], vocabulary, language=documents.languages)
    # A word that two languages spell alike annotates once.
    spellings = Vocabulary(dict.fromkeys(vocabulary))
    words = vocabulary.ids_in(spellings)[cut.words].astype(np.int32)
    return Corpus(spellings, words, cut.offsets, cut.documents) if len(words) else None
