"""An encoder's files: in a user's folder, or from the Hugging Face hub by way of its cache."""

import hashlib
import json
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Self

from themery.core.errors import InputError, SettingError, ThemeryError
from themery.runtime.monitor import Monitor

# Pinned, so that the same command gives the same topics next year.
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
MULTILINGUAL = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    "@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)
_DEFAULTS = {"english": ENGLISH, "multilingual": MULTILINGUAL}

CONFIG, TOKENIZER, MODULES = "config.json", "tokenizer.json", "modules.json"
POOLING, LENGTH = "1_Pooling/config.json", "sentence_bert_config.json"
BERT_WEIGHTS = "model.safetensors"
_EXPORTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_SETTINGS = (CONFIG, TOKENIZER, MODULES, POOLING, LENGTH)
_STAGE = "Downloading the encoder"
_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+")
_WAIT_SECONDS = 20


def split_name(name: str) -> tuple[str, str | None]:
    """NAME@REVISION as its two parts."""
    found = re.fullmatch(r"(.+)@([0-9a-f]{16,40})", name)
    return (found[1], found[2]) if found else (name, None)


def read_settings(path: Path) -> Any:
    """A JSON file of the model's. Most are optional."""
    return json.loads(path.read_bytes()) if path.exists() else {}


def _weights_among(files: list[str], config: Mapping[str, Any]) -> str | None:
    design = config.get("model_type"), config.get("hidden_act")
    is_absolute = config.get("position_embedding_type", "absolute") == "absolute"
    usable = (BERT_WEIGHTS, *_EXPORTS) if design == ("bert", "gelu") and is_absolute else _EXPORTS
    return next((name for name in usable if name in files), None)


def files_in(folder: Path) -> list[str]:
    """The files that an encoder reads, with the weights last; none, if the folder lacks any."""
    present = [name for name in (*_SETTINGS, BERT_WEIGHTS, *_EXPORTS) if (folder / name).is_file()]
    weights = _weights_among(present, read_settings(folder / CONFIG))
    if weights is None or TOKENIZER not in present:
        return []
    return [*(name for name in _SETTINGS if name in present), weights]


def _unusable(name: str) -> InputError:
    return InputError(
        f"{name} is not an encoder that Themery can run. That takes {TOKENIZER}, and either a BERT "
        f"model's {CONFIG} and {BERT_WEIGHTS}, or onnx/model.onnx."
    )


def located(name: str, download: bool, monitor: Monitor) -> tuple[Path, str]:
    """The folder with an encoder's files, and the name by which exactly those are found again."""
    if not Path(name).is_dir():
        name = _DEFAULTS.get(name, name)
    source, revision = split_name(name)
    if (folder := Path(source).expanduser()).is_dir():
        return folder, f"{folder.resolve()}@{_checked_digest(folder, revision)}"
    if not _HUB_NAME.fullmatch(source):
        advice = (
            "The model was fitted with the encoder that was there. Put it back."
            if revision
            else "An encoder is english, multilingual, a folder, or a name on the Hugging Face hub "
            f"such as {split_name(ENGLISH)[0]}."
        )
        raise SettingError(f"There is no folder {source}. {advice}")

    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(source, TOKENIZER, revision=revision)
    if isinstance(cached, str) and files_in(Path(cached).parent):
        folder = Path(cached).parent
    elif download:
        folder = _downloaded(source, revision, monitor)
    else:
        raise SettingError(
            "The model was fitted with an encoder that is not on this computer. Download it by "
            f"running this in a terminal: themery encoder {name}"
        )
    return folder, f"{source}@{folder.name}"


def _checked_digest(folder: Path, expected: str | None) -> str:
    if not (files := files_in(folder)):
        raise _unusable(str(folder))
    digest = hashlib.sha256()
    for name in files:
        with (folder / name).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    found = digest.hexdigest()[:16]
    if expected not in (None, found):
        raise InputError(
            f"The encoder in {folder} has changed since the model was fitted, so its vectors would "
            "not match the model's. Put the old one back, or fit again."
        )
    return found


def _downloaded(source: str, revision: str | None, monitor: Monitor) -> Path:
    from huggingface_hub import HfApi, errors, hf_hub_download

    try:
        about = HfApi().model_info(source, revision=revision, timeout=_WAIT_SECONDS)
    except errors.HfHubHTTPError as error:
        raise SettingError(
            f"There is no folder {source}, and the Hugging Face hub gives no model of that name "
            f"(status {error.response.status_code}). Check the spelling."
        ) from error
    except Exception as error:  # Each HTTP library that the hub has used has errors of its own.
        raise _unreachable(source, error) from error

    offered = [file.rfilename for file in about.siblings or ()]
    if not {CONFIG, TOKENIZER} <= set(offered):
        raise _unusable(source)
    progress = _Progress(monitor)
    fetch = partial(hf_hub_download, source, revision=revision, tqdm_class=progress.bar)
    try:
        config = Path(fetch(CONFIG))
        if (weights := _weights_among(offered, read_settings(config))) is None:
            raise _unusable(source)
        # The weights come last, since a folder that has them counts as whole.
        wanted = [*(name for name in _SETTINGS if name in offered), weights]
        progress.total = sum(fetch(name, dry_run=True).file_size for name in wanted)
        monitor.note(
            f"Downloading the encoder {source} ({progress.total / 1e6:,.0f} MB) from the Hugging "
            "Face hub. This happens once, and none of your text is sent."
        )
        for name in wanted:
            fetch(name)
    except ThemeryError:
        raise
    except Exception as error:
        raise _unreachable(source, error) from error
    return config.parent


def _unreachable(source: str, error: Exception) -> InputError:
    cause = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
    return InputError(
        f"The encoder {source} could not be downloaded: {cause}. Check the network. Or, in a "
        f"terminal on a computer that has one, run `themery encoder {source} -o FOLDER`, and give "
        "that folder as the encoder here."
    )


class _Progress:
    """Stands in for the hub's progress bars, and tells a monitor of the bytes in all of them."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._done = self.total = 0

    def bar(self, **_: Any) -> Self:
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def update(self, count: float) -> None:
        self._done += int(count)
        if self.total:
            self._monitor.advance(_STAGE, min(self._done, self.total), self.total)
