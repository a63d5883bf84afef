"""Every kind of model, by name. Listing them loads none of them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from themery.core.errors import SettingError

if TYPE_CHECKING:
    from themery.models.base import TopicEstimator

DEFAULT_TOPICS = 20


class Kind(NamedTuple):
    """The estimator's module in this package and its class; and how the workbench offers it."""

    module: str
    estimator: str
    title: str
    about: str


# By the name for `--model`.
# fmt: off
KINDS = {
    "neighbour": Kind("neighbour.estimator", "NeighbourLDA", "Standard",
                      "The best start, for short texts too. It takes every kind of edit."),
    "lda": Kind("lda.estimator", "LDA", "Textbook LDA",
                "The classic model, in which a document’s own words alone decide its topics."),
    "anchors": Kind("anchors.estimator", "AnchorWords", "Anchor words",
                    "You define each topic by a few words."),
    "multilingual": Kind("multilingual.estimator", "MultilingualLDA", "Across languages",
                         "Each topic is shared by all the languages."),
    "multilingual-anchors": Kind("anchors.multilingual", "MultilingualAnchors",
                                 "Anchors across languages",
                                 "Anchor words, with the languages side by side."),
    "mixture": Kind("mixture.estimator", "MixtureOfUnigrams", "One topic each",
                    "For very short texts, such as titles and survey answers."),
    "correlated": Kind("correlated.estimator", "CorrelatedTopics", "Correlated",
                       "Which topics go together, and how a column changes their shares."),
    "dynamic": Kind("dynamic.estimator", "DynamicTopics", "Over time",
                    "How each topic’s wording changes from period to period."),
    "supervised": Kind("supervised.estimator", "SupervisedLDA", "Supervised",
                       "Topics that predict a rating or a class."),
    "shlda": Kind("shlda.estimator", "SupervisedHierarchicalLDA", "Issues and framings",
                  "A tree of issues, and how each side frames them."),
    "streaming": Kind("streaming.estimator", "StreamingLDA", "Streaming",
                      "For documents that keep coming, with new words."),
    "lsi": Kind("lsi.estimator", "LSI", "Latent semantic indexing",
                "Axes of contrast between words. A baseline."),
    "images": Kind("images.estimator", "ImageTopics", "Pictures",
                   "Visual themes in pictures, and words for new ones."),
}
# fmt: on
# The kinds that can start from the topics of another model.
STARTING_KINDS = ("correlated", "dynamic", "supervised", "lda", "mixture")


def estimator_class(kind: str) -> type["TopicEstimator"]:
    if kind not in KINDS:
        raise SettingError(f"There is no model called {kind!r}. Choose from {', '.join(KINDS)}.")
    module = import_module(f"themery.models.{KINDS[kind].module}")
    found: type[TopicEstimator] = getattr(module, KINDS[kind].estimator)
    return found


def estimator_for(kind: str, **arguments: Any) -> "TopicEstimator":
    """An unfitted estimator. An argument that this kind does not take is refused."""
    estimator = estimator_class(kind)
    if unknown := [name for name in arguments if name not in estimator().get_params()]:
        raise SettingError(f"The {kind} model does not take {', '.join(unknown)}.")
    return estimator(**arguments)
