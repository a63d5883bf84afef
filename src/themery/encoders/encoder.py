"""From texts to vectors: by a published model, or by a user's own object."""

import hashlib
import json
import os
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from themery.cluster.connection import ClusterError
from themery.cluster.shards import sharded
from themery.core.arrays import Array
from themery.core.errors import InputError, MissingExtraError, SettingError, ThemeryError
from themery.core.vectors import as_vectors
from themery.encoders import hub
from themery.runtime.files import file_errors_explained
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

STAGE = "Reading for meaning"
# The usual models were trained on texts of this many pieces. The words speak for the rest.
MAX_PIECES = 128

_LIBRARIES = ("huggingface_hub", "onnx", "onnxruntime", "tokenizers")
_KNOWN_MODULES = ("Transformer", "Pooling", "Normalize")
_LONGEST_PIECE = 16
# A batch's states stay in a core's cache.
_BATCH_PIECES = 256
_TEXTS_AT_ONCE, _BATCHES_A_REPORT = 8192, 32
_TEXTS_A_CLUSTER_TASK = 512
_OWN, _OWN_BATCH = "object:", 256
_PROBE = "The bank raised its rates."

_own_objects: dict[str, Any] = {}
_loading = threading.Lock()


class Encoder:
    """Gives each text a vector of length 1. Texts of like meaning get vectors that are close.

    With a published model, a text's vector does not depend on the other texts or on the threads.

    Args:
        source: "english" or "multilingual"; a name on the Hugging Face hub, perhaps with
            @REVISION; a folder with such a model's files; or any object with `encode(texts)`.
        download: Whether to download a model that is not on this computer.
        monitor: Receives the size and progress of a download.

    Attributes:
        name: The source and its revision. A model keeps this as its setting `encoder`.

    Example:
        >>> class Letters:
        ...     def encode(self, texts):
        ...         return [[text.count("a"), text.count("e")] for text in texts]
        >>> Encoder(Letters()).encode(["banana", "tree"]).tolist()
        [[1.0, 0.0], [0.0, 1.0]]
    """

    def __init__(
        self, source: Any = "english", *, download: bool = True, monitor: Monitor | None = None
    ) -> None:
        self.folder: Path | None = None
        self._own: Any = None
        self._download = download
        if isinstance(source, Encoder):
            vars(self).update(vars(source))
        elif isinstance(source, str) and source.startswith(_OWN):
            self.name, self._own = source, _remembered(source)
        elif isinstance(source, str | os.PathLike):
            _require_extra()
            given = os.fspath(source)
            try:
                self.folder, self.name = hub.located(given, download, monitor or Monitor())
            except json.JSONDecodeError as error:
                raise InputError(f"The encoder {given} has a damaged file: {error}") from error
        elif callable(getattr(source, "encode", None)):
            self.name, self._own = _name_of(source), source
        else:
            raise SettingError(
                "An encoder is auto, a name on the Hugging Face hub, a folder, or an object with "
                f"encode(texts), not {source!r:.60}."
            )
        if self._own is not None:
            _own_objects[self.name] = self._own

    def __repr__(self) -> str:
        return f"Encoder({self.name!r})"

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Copy the model's files to a new folder, which can be the encoder with no network."""
        if self.folder is None:
            raise SettingError("Only a published encoder can be saved, not your own object.")
        target = Path(folder)
        with file_errors_explained("write", target):
            if target.exists() and any(target.iterdir()):
                raise SettingError(f"The folder {target} is not empty. Choose another name.")
            for name in hub.files_in(self.folder):
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(self.folder / name, target / name)

    def encode(
        self,
        texts: Iterable[str],
        n_jobs: int | None = None,
        monitor: Monitor | None = None,
        cluster: Any = None,
    ) -> Array:
        """Texts by numbers, in float32. Copies of a text are encoded once.

        With a `cluster`, which is a Dask client or address, its workers run a published model.
        Your own object always runs here.
        """
        monitor = monitor or Monitor()
        given = texts if isinstance(texts, pl.Series) else pl.Series(list(texts), dtype=pl.String)
        given = given.fill_null("")
        if not len(given):
            return self.encode([""], 1)[:0]
        if self.folder is not None:
            given = given.str.strip_chars().str.head(MAX_PIECES * _LONGEST_PIECE)
        distinct = given.unique(maintain_order=True)
        if cluster is None or self.folder is None:
            batches = self._here(distinct, n_jobs, monitor)
        else:
            batches = self._on_cluster(distinct, cluster, monitor)
        found = []
        for vectors in batches:
            norms = np.linalg.norm(vectors, axis=1, keepdims=True)
            found.append(vectors / np.maximum(norms, np.float32(1e-30)))
        vectors = np.concatenate(found)
        if len(distinct) == len(given):
            return vectors
        return np.asarray(vectors[given.replace_strict(distinct, range(len(distinct))).to_numpy()])

    def _here(self, texts: pl.Series, n_jobs: int | None, monitor: Monitor) -> Iterator[Array]:
        step = _OWN_BATCH if self.folder is None else _TEXTS_AT_ONCE
        with Workers(n_jobs) as workers:
            for start in range(0, len(texts), step):
                some = texts[start : start + step].to_list()

                def report(done: int, start: int = start) -> None:
                    monitor.advance(STAGE, start + done, len(texts))

                report(0)
                if self.folder is None:
                    yield as_vectors(self._own.encode(some), len(some)).to_numpy()
                else:
                    yield _loaded(self.folder, self.name).vectors(some, workers, report)

    def _on_cluster(self, texts: pl.Series, cluster: Any, monitor: Monitor) -> Iterator[Array]:
        step, done = _TEXTS_A_CLUSTER_TASK, 0
        tasks = (texts[start : start + step].to_list() for start in range(0, len(texts), step))
        with sharded(cluster, monitor) as shards:
            monitor.advance(STAGE, 0, len(texts))
            for vectors in shards.map(_encode, tasks, self.name, self._download):
                done += len(vectors)
                monitor.advance(STAGE, done, len(texts))
                yield vectors


def _encode(texts: list[str], name: str, download: bool) -> Array:
    """A worker's task. Its threads share one copy of the model."""
    with _loading:
        model = _loaded(_folder_on_worker(name, download), name)
    return model.vectors(texts, Workers(1), lambda _: None)


@lru_cache(maxsize=2)
def _folder_on_worker(name: str, download: bool) -> Path:
    try:
        _require_extra()
        return hub.located(name, download, Monitor())[0]
    except ThemeryError as error:
        raise ClusterError(
            f"Every worker needs the encoder too, and one of them says: {error}"
        ) from error


def _require_extra() -> None:
    if not all(find_spec(name) for name in _LIBRARIES):
        raise MissingExtraError.of("An encoder", "encoder")


def _name_of(own: Any) -> str:
    """Code is never saved, so an object is known by its class and by the signs of one vector."""
    vector = as_vectors(own.encode([_PROBE]), 1).to_numpy()[0]
    digest = hashlib.sha256(np.signbit(vector).tobytes()).hexdigest()[:16]
    return f"{_OWN}{type(own).__name__}@{digest}"


def _remembered(name: str) -> Any:
    if name not in _own_objects:
        kind = hub.split_name(name)[0].removeprefix(_OWN)
        raise SettingError(
            f"The model's vectors were made by your own {kind}, and code is never saved. In "
            "Python, call themery.Encoder(that_object) first, and the model will find it."
        )
    return _own_objects[name]


class _Model:
    """A published model: its tokenizer, its network, and how it pools the pieces' states."""

    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer, Truncation

        from themery.encoders.networks import BertNetwork, ExportedNetwork

        for module in hub.read_settings(folder / hub.MODULES):
            if (kind := module["type"].rpartition(".")[2]) not in _KNOWN_MODULES:
                raise ValueError(f"it has a {kind} module")
        pooling = hub.read_settings(folder / hub.POOLING)
        modes = {key for key, value in pooling.items() if "pooling_mode" in key and value is True}
        modes = {pooling["pooling_mode"]} if "pooling_mode" in pooling else modes
        self._takes_first = modes in ({"cls"}, {"pooling_mode_cls_token"})
        if not self._takes_first and modes - {"mean", "pooling_mode_mean_tokens"}:
            raise ValueError("it pools neither by the mean nor by the first piece")

        longest = hub.read_settings(folder / hub.LENGTH).get("max_seq_length") or MAX_PIECES
        self._truncation = Truncation(min(longest, MAX_PIECES))
        self._tokenizer = Tokenizer.from_file(str(folder / hub.TOKENIZER)).compile()
        weights = folder / hub.files_in(folder)[-1]
        self._network: Callable[[Array], Array]
        if weights.name == hub.BERT_WEIGHTS:
            self._network = BertNetwork(weights, hub.read_settings(folder / hub.CONFIG))
        else:
            self._network = ExportedNetwork(weights)
        self._width = self._pooled([self._pieces(_PROBE)]).shape[1]

    def _pieces(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, padding=None, truncation=self._truncation).ids)

    def _pooled(self, pieces: list[list[int]]) -> Array:
        states = self._network(np.array(pieces))
        return np.asarray(states[:, 0] if self._takes_first else states.mean(axis=1))

    def vectors(self, texts: list[str], workers: Workers, report: Callable[[int], None]) -> Array:
        """Only texts of one length share a batch, so none is padded."""
        pieces = [self._pieces(text) for text in texts]
        lengths = np.array([len(each) for each in pieces])
        batches = []
        for length in np.unique(lengths[lengths > 0]):
            rows, size = np.flatnonzero(lengths == length), _BATCH_PIECES // length
            batches += [rows[start : start + size] for start in range(0, len(rows), size)]
        vectors = np.zeros((len(texts), self._width), np.float32)

        def encode(rows: Array) -> None:
            vectors[rows] = self._pooled([pieces[row] for row in rows])

        step = _BATCHES_A_REPORT * workers.count
        for first in range(0, len(batches), step):
            workers.run(encode, batches[first : first + step])
            report(len(texts) * min(first + step, len(batches)) // len(batches))
        return vectors


@lru_cache(maxsize=2)
def _loaded(folder: Path, name: str) -> _Model:
    try:
        return _Model(folder)
    except MemoryError:
        raise
    except Exception as error:  # The libraries that read these files raise bare exceptions.
        source = hub.split_name(name)[0]
        raise InputError(f"Themery cannot run the encoder {source}: {error}") from error
