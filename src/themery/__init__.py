"""Themery: from a pile of documents to topics that you can correct and trust."""

from typing import TYPE_CHECKING, Any

from themery.core.errors import ThemeryError as ThemeryError

if TYPE_CHECKING:
    from themery.core.corpus import Corpus as Corpus
    from themery.core.model import TopicModel as TopicModel
    from themery.core.vocabulary import Vocabulary as Vocabulary
    from themery.models.lda import LDA as LDA
    from themery.project import Project as Project
    from themery.store import load as load
    from themery.text import read as read

# Each name loads on first use, so that `themery --help` starts without Numba or scikit-learn.
_HOMES = {
    "Corpus": "core.corpus",
    "LDA": "models.lda",
    "Project": "project",
    "TopicModel": "core.model",
    "Vocabulary": "core.vocabulary",
    "load": "store",
    "read": "text",
}

__all__ = ["ThemeryError"]
__all__.extend(_HOMES)


def __getattr__(name: str) -> Any:
    from importlib import import_module

    if name not in _HOMES:
        raise AttributeError(f"module 'themery' has no attribute {name!r}")
    return getattr(import_module(f"themery.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
