"""From the pieces of texts that are equally long to a state for each piece, on ONNX Runtime."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from safetensors import safe_open

from themery.core.arrays import Array


def _session(graph: bytes | Path) -> Any:
    """Our own threads share the texts, so that their number changes no bit."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # Its errors are raised as well as logged.
    return onnxruntime.InferenceSession(
        graph,
        options,
        providers=["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],  # Several times slower than its parts.
    )


class BertNetwork:
    """A BERT model, from its published weights."""

    def __init__(self, path: Path, config: Mapping[str, Any]) -> None:
        from themery.encoders.bert import bert_graph

        with safe_open(path, "numpy") as file:
            prefix = "bert." if "bert.embeddings.LayerNorm.bias" in set(file.keys()) else ""

            def weights(name: str) -> Array:
                return np.asarray(file.get_tensor(prefix + name), np.float32)

            self._session = _session(bert_graph(config, weights))
            self._pieces = weights("embeddings.word_embeddings.weight")
            first_sentence = weights("embeddings.token_type_embeddings.weight")[0]
            self._positions = weights("embeddings.position_embeddings.weight") + first_sentence

    def __call__(self, pieces: Array) -> Array:
        embeddings = self._pieces[pieces] + self._positions[: pieces.shape[1]]
        return np.asarray(self._session.run(None, {"embeddings": embeddings})[0])


class ExportedNetwork:
    """A model of any other design, from its publisher's ONNX file."""

    def __init__(self, path: Path) -> None:
        self._session = _session(path)
        self._inputs = [each.name for each in self._session.get_inputs()]

    def __call__(self, pieces: Array) -> Array:
        """One text at a time, since the file may scale a whole batch by one number."""
        return np.concatenate([self._states(row[None].astype(np.int64)) for row in pieces])

    def _states(self, pieces: Array) -> Array:
        known = {
            "input_ids": pieces,
            "attention_mask": np.ones_like(pieces),
            "token_type_ids": np.zeros_like(pieces),
        }
        return np.asarray(self._session.run(None, {name: known[name] for name in self._inputs})[0])
