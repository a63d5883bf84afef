"""Models and corpora as named arrays, and back. A JSON value travels as an array of its bytes."""

import json
from collections.abc import Mapping
from dataclasses import fields
from functools import partial
from itertools import chain
from typing import Any
from urllib.parse import quote, unquote

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.documents import Documents, Parents
from themery.core.errors import ProjectError
from themery.core.lazy_arrays import Deferred, Inserted, held, whole
from themery.core.model import TopicModel
from themery.core.sizes import SIZES
from themery.core.vocabulary import Vocabulary
from themery.models.parts import import_part_classes
from themery.store.blocks import StoredArray
from themery.store.packs import in_order

# Each is an array or, if it is large and was read from a project, a `StoredArray`.
Values = dict[str, Any]


_JSON = ".json"
_TOPIC_AXES = {"word_weights": 0, "doc_weights": 1}
_SHARES, _MAIN_TOPICS = "summary/shares", "summary/main_topics"


def is_large(name: str, array: Any) -> bool:
    """Whether an array is stored in blocks, to be read when and as far as it is needed."""
    deferrable = name in ("doc_weights", "words") or name.startswith("parts/")
    large = array.nbytes >= SIZES.large_array_bytes and array.ndim > 0 and not name.endswith(_JSON)
    return isinstance(array, Deferred) or (deferrable and large)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"it holds a {type(value).__name__}, which is not a JSON value")


def _check_keys(value: Any) -> None:
    """JSON would turn other keys into strings, and so give back something else."""
    if isinstance(value, dict):
        if not all(isinstance(key, str) for key in value):
            raise TypeError("it holds a dict whose keys are not all strings")
        value = list(value.values())
    if not isinstance(value, list | tuple):
        return
    kinds = set(map(type, value))
    if kinds and kinds <= {list, tuple}:  # Phrases and bans are many short lists.
        _check_keys(list(chain.from_iterable(value)))
    elif not kinds <= {str, int, float, bool, type(None)}:
        for item in value:
            _check_keys(item)


def to_json(value: Any, what: str) -> bytes:
    try:
        _check_keys(value)
        return json.dumps(value, separators=(",", ":"), default=_plain).encode()
    except TypeError as error:
        raise ProjectError(f"{what} cannot be saved: {error}.") from None


def packed(values: Mapping[str, Any]) -> Values:
    arrays: Values = {}
    for name, value in values.items():
        if isinstance(value, StoredArray | Inserted) and value.loaded is None:
            arrays[name] = value
        elif not isinstance(value := whole(value), np.ndarray):
            arrays[name + _JSON] = np.frombuffer(to_json(value, name), np.uint8)
        elif value.dtype.kind in "biuf" and value.itemsize <= 8:
            native = np.asarray(value, value.dtype.newbyteorder("="))
            arrays[name] = native if is_large(name, native) else np.asarray(native, order="C")
        else:
            raise ProjectError(f"{name} cannot be saved: it holds {value.dtype}, not numbers.")
    return arrays


def unpacked(array: Array) -> Any:
    return json.loads(array.tobytes())


def named_values(arrays: Values) -> dict[str, Any]:
    return {
        name.removesuffix(_JSON): unpacked(array) if name.endswith(_JSON) else array
        for name, array in arrays.items()
    }


def _fields(record: TopicModel | Corpus) -> dict[str, Any]:
    values = {field.name: held(record, field.name) for field in fields(record)}
    return values | {"vocabulary": [record.vocabulary.words, record.vocabulary.languages]}


def _escaped(name: str) -> str:
    return quote(name, safe="").replace(".", "%2E")


def topic_orders(old_ids: list[int], topic_ids: list[int]) -> dict[str, Array]:
    """What aligns each array that has an axis of topics with its version for the old ones."""
    if old_ids == topic_ids:
        return {}
    places = {topic: place for place, topic in enumerate(old_ids)}
    order = [places.get(topic, -1) for topic in topic_ids]
    return {name: np.array([axis, *order], np.int64) for name, axis in _TOPIC_AXES.items()}


def weight_arrays(model: TopicModel) -> Values:
    """The documents' weights. If they are large, also what listing the topics needs of them."""
    values = {"doc_weights": held(model, "doc_weights")}
    if is_large("doc_weights", values["doc_weights"]):
        shares, main_topics = in_order(partial(getattr, model), ("shares", "main_topics"))
        values |= {_SHARES: shares, _MAIN_TOPICS: main_topics.astype(np.int32)}
    return packed(values)


def model_arrays(model: TopicModel, with_weights: bool = True) -> Values:
    values = _fields(model) | {"names": list(model.names.items()), "parts": list(model.parts)}
    for part, content in model.parts.items():
        for key, value in content.stored.items():
            values[f"parts/{_escaped(part)}/{_escaped(key)}"] = value
    del values["doc_weights"]
    return packed(values) | (weight_arrays(model) if with_weights else {})


def model_from(arrays: Values) -> TopicModel:
    values = named_values(arrays)
    parts: dict[str, Any] = {part: {} for part in values["parts"]}
    for name in sorted(name for name in values if name.startswith("parts/")):
        _, part, key = map(unquote, name.split("/"))
        parts[part][key] = values.pop(name)
    values.update(vocabulary=Vocabulary(*values["vocabulary"]), names=dict(values["names"]))
    import_part_classes(parts)
    values["parts"] = parts
    shares, main_topics = values.pop(_SHARES, None), values.pop(_MAIN_TOPICS, None)
    model = TopicModel(**values)
    if main_topics is not None:
        vars(model).update(shares=shares, main_topics=main_topics.astype(np.int64))
    return model


def corpus_arrays(corpus: Corpus) -> Values:
    """Everything but the tables of documents."""
    values = _fields(corpus)
    del values["documents"], values["parents"]
    if corpus.parents is not None:
        values.update(parent_rows=corpus.parents.rows, parent_starts=corpus.parents.starts)
    return packed(values)


def corpus_from(arrays: Values, documents: Documents, parents: Documents | None) -> Corpus:
    values = named_values(arrays)
    if parents is not None:
        values["parents"] = Parents(parents, values.pop("parent_rows"), values.pop("parent_starts"))
    values.update(vocabulary=Vocabulary(*values["vocabulary"]), notes=tuple(values["notes"]))
    if isinstance(values["words"], StoredArray):
        values["words"].below = len(values["vocabulary"])
    return Corpus(documents=documents, **values)
