"""Checks on estimators' arguments, each with a message that names the argument."""

import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from themery.core.advice import Advice, Setting
from themery.core.arrays import Array
from themery.core.errors import LimitError, SettingError
from themery.core.model import MAX_TOPICS
from themery.models.registry import DEFAULT_TOPICS

# Within these, no product of a count and a prior leaves the range of float32.
_PRIOR_RANGE = (1e-10, 1e10)

# The least that one topic needs before it can be told from noise.
_ROWS_EACH, _WORDS_EACH, _TOKENS_EACH = 5, 5, 50


def must_be(name: str, wanted: str, value: Any) -> SettingError:
    """The error for a wrong value. `name` is an argument's, or else plain words."""
    subject = Setting(name, python=name) if name.isidentifier() else name
    return SettingError(Advice("{} must be {}, not {}.", subject, wanted, repr(value)))


def whole_number(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise must_be(name, f"a whole number, {least} or more", value)
    return int(value)


def non_negative(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise must_be(name, "a number, 0 or more", value)
    return float(value)


def one_of(name: str, value: Any, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise must_be(name, " or ".join(map(repr, choices)), value)
    return value


def topic_count(value: Any) -> int:
    count = whole_number("The number of topics", value)
    if count > MAX_TOPICS:
        raise LimitError(f"A model can have at most {MAX_TOPICS:,} topics, not {count:,}.")
    return count


def topics_for(rows: int, words: int, tokens: int) -> int:
    """The number of topics when none is asked for. `rows` are those that have a token."""
    supported = min(rows // _ROWS_EACH, words // _WORDS_EACH, tokens // _TOKENS_EACH)
    return min(max(supported, 2), DEFAULT_TOPICS)


def prior(name: str, value: Any, size: int = 1) -> Array:
    """`size` positive numbers, from one or from that many."""
    least, most = _PRIOR_RANGE
    try:
        values = np.array(np.broadcast_to(np.asarray(value, float), size))
    except (TypeError, ValueError):
        values = np.zeros(1)
    if not np.all((least <= values) & (values <= most)):
        several = f", or {size} of them" if size > 1 else ""
        raise must_be(name, f"a number from {least} to {most}{several}", value)
    return values


def seed_from(random_state: Any) -> int:
    """A whole number stands for itself. None or a NumPy generator gives a fresh one."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return whole_number("The seed", random_state, least=0)


def as_json(value: Any) -> Any:
    """An argument as plain values, for the model's record of its settings."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if hasattr(value, "columns"):  # Iterating over a frame would give its columns, or their names.
        return as_json([list(value.columns), *value.to_numpy().tolist()])
    if isinstance(value, Iterable):
        items = sorted(value) if isinstance(value, set | frozenset) else value
        return [as_json(item) for item in items]
    return repr(value)
