"""Words, stop words, phrases and languages: documents become a `Corpus`."""

from themery.text.build import from_texts, read
from themery.text.inspection import Inspection, inspect_input
from themery.text.languages.codes import language_code, language_name
from themery.text.lookup import find_word, normalise_words
from themery.text.pretokenized import from_counts, from_tokens
from themery.text.spans import search_lines, search_words, token_spans, token_spans_batch
from themery.text.transform import matched, read_like, read_like_in_batches, use_tokenizer

__all__ = [
    "Inspection",
    "find_word",
    "from_counts",
    "from_texts",
    "from_tokens",
    "inspect_input",
    "language_code",
    "language_name",
    "matched",
    "normalise_words",
    "read",
    "read_like",
    "read_like_in_batches",
    "search_lines",
    "search_words",
    "token_spans",
    "token_spans_batch",
    "use_tokenizer",
]
