"""The tree of topics that SHLDA finds."""

import numpy as np

from themery.core.advice import Advice, Message, Setting
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import DamagedError
from themery.core.model import TopicModel
from themery.core.parts import InferencePart
from themery.core.parts.interpretation import Interpretation
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers


class TreePart(InferencePart, Interpretation, key="tree"):
    """Each topic's place in the tree, and the priors of Nguyen, Boyd-Graber and Resnik (2013).

    Attributes:
        parents: The position of each topic's parent; -1 for the root.
        tables: The tables that passed through each topic.
    """

    missing = Message(
        "This model has no tree.",
        Advice("Fit one with {}.", Setting("model", "shlda", "SupervisedHierarchicalLDA")),
    )

    parents: Array
    levels: Array
    tables: Array
    alpha: float
    gamma: Array
    m: float
    pi: float

    def check(self, model: TopicModel) -> None:
        parents, levels = self.parents, self.levels
        sound = (
            parents.shape == levels.shape == self.tables.shape == (model.n_topics,)
            and parents.dtype.kind == levels.dtype.kind == "i"
            and (parents[0], levels[0]) == (-1, 0)
            and np.all((parents[1:] >= 0) & (parents[1:] < model.n_topics))
            and np.array_equal(levels[1:], levels[parents[1:]] + 1)
            and np.shape(self.gamma) == (levels.max() + 1,)
        )
        if not sound:
            raise DamagedError("The model is damaged: its tree does not match its topics.")

    def paths(self) -> tuple[Array, Array]:
        """Levels by leaves: the nodes from the root to each. And each path's prior probability."""
        nodes = [np.flatnonzero(self.levels == self.levels.max())]
        prior = np.ones(len(nodes[0]))
        for level in reversed(range(self.levels.max())):
            nodes.append(self.parents[nodes[-1]])
            prior *= self.tables[nodes[-2]] / (self.tables[nodes[-1]] + self.gamma[level])
        return np.stack(nodes[::-1]).astype(np.int64), prior / prior.sum()

    def evidence(self, model: TopicModel) -> Array:
        """The root is only the background."""
        return model.doc_weights * (np.arange(model.n_topics) > 0)

    def infer(
        self, model: TopicModel, corpus: Corpus, workers: Workers, monitor: Monitor
    ) -> tuple[Array, Array]:
        from themery.models.shlda.transform import infer_documents

        return infer_documents(model, corpus, workers, monitor)
