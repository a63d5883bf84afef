"""Themery: from a pile of documents to topics that you can correct and trust."""

import warnings
from typing import TYPE_CHECKING, Any

from themery.core.errors import OLD_PROCESSOR_WARNING
from themery.core.errors import ThemeryError as ThemeryError
from themery.models.registry import KINDS

if TYPE_CHECKING:
    from themery import analysis as analysis
    from themery import edits as edits
    from themery import samples as samples
    from themery import views as views
    from themery.analysis.selection import choose_k as choose_k
    from themery.core.corpus import Corpus as Corpus
    from themery.core.model import TopicModel as TopicModel
    from themery.core.vocabulary import Vocabulary as Vocabulary
    from themery.encoders import Encoder as Encoder
    from themery.images.build import read_pictures as read_pictures
    from themery.models.anchors.estimator import AnchorWords as AnchorWords
    from themery.models.anchors.multilingual import MultilingualAnchors as MultilingualAnchors
    from themery.models.correlated.estimator import CorrelatedTopics as CorrelatedTopics
    from themery.models.dynamic.estimator import DynamicTopics as DynamicTopics
    from themery.models.images.estimator import ImageTopics as ImageTopics
    from themery.models.lda.estimator import LDA as LDA
    from themery.models.lsi.estimator import LSI as LSI
    from themery.models.mixture.estimator import MixtureOfUnigrams as MixtureOfUnigrams
    from themery.models.multilingual.estimator import MultilingualLDA as MultilingualLDA
    from themery.models.neighbour.estimator import NeighbourLDA as NeighbourLDA
    from themery.models.neighbour.sizes import suggest_k as suggest_k
    from themery.models.shlda.estimator import (
        SupervisedHierarchicalLDA as SupervisedHierarchicalLDA,
    )
    from themery.models.streaming.estimator import StreamingLDA as StreamingLDA
    from themery.models.supervised.estimator import SupervisedLDA as SupervisedLDA
    from themery.project import Project as Project
    from themery.project.naming.language_model import LanguageModel as LanguageModel
    from themery.store import load as load
    from themery.text import read as read

# An exception leaves a notebook running. The crash that follows this warning would not.
warnings.filterwarnings("error", OLD_PROCESSOR_WARNING, RuntimeWarning)

# Each name loads on first use, so that `themery --help` starts without Numba or scikit-learn.
_HOMES = {
    "Corpus": "core.corpus",
    "LanguageModel": "project.naming.language_model",
    "Encoder": "encoders",
    "Project": "project",
    "TopicModel": "core.model",
    "Vocabulary": "core.vocabulary",
    "choose_k": "analysis.selection",
    "suggest_k": "models.neighbour.sizes",
    "load": "store",
    "read": "text",
    "read_pictures": "images.build",
    **{kind.estimator: f"models.{kind.module}" for kind in KINDS.values()},
}

__all__ = ["ThemeryError"]
__all__.extend(_HOMES)


def __getattr__(name: str) -> Any:
    from importlib import import_module

    if name in ("analysis", "edits", "samples", "views"):
        return import_module(f"themery.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'themery' has no attribute {name!r}")
    return getattr(import_module(f"themery.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
