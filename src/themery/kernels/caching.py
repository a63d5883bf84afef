"""The kernels' machine code on disk. The worst that a fault here can cost is a compilation."""

import hashlib
import pickle
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

_SEAL_BYTES = hashlib.sha256().digest_size


@cache
def source_hash(file: Path) -> str:
    """A hash of a file, and of every file of this package that it imports, at any remove."""
    source = file.read_bytes()
    imported = re.findall(rb"^from themery\.kernels\.(\w+) import", source, re.MULTILINE)
    hashes = [source_hash(Path(__file__).with_name(f"{name.decode()}.py")) for name in imported]
    return hashlib.sha256(source + "".join(hashes).encode()).hexdigest()


class _SealedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """A file for each signature and processor, sealed with the source that it was compiled from.

    Numba writes an index and then the code. If the second write fails, or two processes write at
    once, that index names the wrong code. These files need no index.
    """

    def __init__(self, folder: str, name: str, source: str) -> None:
        super().__init__(folder, name, source)
        self._stem = Path(folder, name)
        self._origin = f"{numba.__version__} {source}".encode()

    def _path(self, key: Any) -> Path:
        signature, processor, _ = key
        variant = hashlib.sha256(f"{signature} {processor}".encode()).hexdigest()[:10]
        return Path(f"{self._stem}.{variant}.nbc")

    def _seal(self, content: bytes) -> bytes:
        return hashlib.sha256(self._origin + content).digest()

    def save(self, key: Any, data: Any) -> None:
        content = self._dump((key, data))
        with self._open_for_write(str(self._path(key))) as file:
            file.write(self._seal(content) + content)

    def load(self, key: Any) -> Any:
        try:
            sealed = self._path(key).read_bytes()
        except OSError:
            return None
        seal, content = sealed[:_SEAL_BYTES], sealed[_SEAL_BYTES:]
        if seal != self._seal(content):
            return None
        try:
            saved_key, data = pickle.loads(content)
        except (ImportError, AttributeError):  # The class of an argument has moved.
            return None
        return data if saved_key == key else None


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache watches only a kernel's own file, and so misses edits to what it calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        source = source_hash(Path(function.__code__.co_filename))
        self._cache_file = _SealedFiles(self.cache_path, self._impl.filename_base, source)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first load its whole compiler, for a runtime that no kernel uses."""
        with suppress(OSError):
            return self._load_overload(sig, target_context)
        return None

    def has(self, sig: Any, target_context: Any) -> bool:
        return self._cache_file.load(self._index_key(sig, target_context.codegen())) is not None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # The disk is full, say. The code is in memory all the same.
            super().save_overload(sig, data)
