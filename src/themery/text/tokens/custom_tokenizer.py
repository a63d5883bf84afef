"""A user's own tokenizer: a pattern, which is data, or a function, which is never stored.

A recipe holds only a function's name and a fingerprint of its output. The function is remembered
for the life of the process; in another, the user must pass it again.
"""

import hashlib
import json
from collections.abc import Callable, Iterable

import polars as pl

from themery.core.errors import SettingError

Tokenizer = Callable[[str], Iterable[str]]

_remembered: dict[tuple[str, str], Tokenizer] = {}


def describe(tokenizer: Tokenizer | str | None, texts: pl.Series) -> dict[str, str] | None:
    """What a recipe stores of a tokenizer."""
    if tokenizer is None:
        return None
    if isinstance(tokenizer, str):
        try:
            pl.Series(["a"]).str.extract_all(tokenizer)
        except pl.exceptions.PolarsError as error:
            raise SettingError(f"The tokenizer is not a valid pattern: {error}") from None
        return {"pattern": tokenizer}
    if not callable(tokenizer):
        raise SettingError("tokenizer must be a function from a text to its words, or a pattern.")
    output = json.dumps(_call(tokenizer, texts.head(50)).to_list())
    described = {
        "name": getattr(tokenizer, "__qualname__", type(tokenizer).__name__),
        "fingerprint": hashlib.sha256(output.encode()).hexdigest()[:16],
    }
    remember(described, tokenizer)
    return described


def remember(described: dict[str, str] | None, tokenizer: Tokenizer) -> None:
    if described is None or "pattern" in described:
        raise SettingError("This model was fitted without a tokenizer function, so takes none.")
    _remembered[described["name"], described["fingerprint"]] = tokenizer


def is_available(described: dict[str, str] | None) -> bool:
    if described is None or "pattern" in described:
        return True
    return (described["name"], described["fingerprint"]) in _remembered


def tokenize(described: dict[str, str], texts: pl.Series) -> pl.Series:
    """The list of tokens in each text."""
    if "pattern" in described:
        return texts.str.extract_all(described["pattern"])
    if not is_available(described):
        raise SettingError(
            f"These words were cut by your function {described['name']}, and code is never saved. "
            "In Python, pass it again: themery.text.use_tokenizer(model.recipe, function)."
        )
    return _call(_remembered[described["name"], described["fingerprint"]], texts)


def _call(tokenizer: Tokenizer, texts: pl.Series) -> pl.Series:
    lists = []
    for text in texts:
        tokens = tokenizer(text)
        listed = list(tokens) if isinstance(tokens, Iterable) else [None]
        if isinstance(tokens, str) or not all(isinstance(token, str) for token in listed):
            raise SettingError(f"The tokenizer must return a list of strings, not {tokens!r:.60}.")
        lists.append(listed)
    return pl.Series(lists, dtype=pl.List(pl.String))
