"""Every kind of model, by name. Listing them loads none of them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from themery.core.errors import SettingError

if TYPE_CHECKING:
    from themery.models.base import TopicEstimator

DEFAULT_TOPICS = 20

# The name for `--model`: the estimator's module in this package, and its class.
KINDS = {
    "lda": ("lda", "LDA"),
    "anchors": ("anchor_words", "AnchorWords"),
    "multilingual-anchors": ("multilingual_anchors", "MultilingualAnchors"),
    "multilingual": ("multilingual_lda", "MultilingualLDA"),
}


def estimator_class(kind: str) -> type["TopicEstimator"]:
    if kind not in KINDS:
        raise SettingError(f"There is no model called {kind!r}. Choose from {', '.join(KINDS)}.")
    module, name = KINDS[kind]
    found: type[TopicEstimator] = getattr(import_module(f"themery.models.{module}"), name)
    return found


def estimator_for(kind: str, **arguments: Any) -> "TopicEstimator":
    """An unfitted estimator. An argument that this kind does not take is refused."""
    estimator = estimator_class(kind)
    if unknown := [name for name in arguments if name not in estimator().get_params()]:
        raise SettingError(f"The {kind} model does not take {', '.join(unknown)}.")
    return estimator(**arguments)
