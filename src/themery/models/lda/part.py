"""What a variational fit of LDA keeps, to read documents as it read its own."""

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.core.parts import InferencePart
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers


class VariationalPart(InferencePart, key="variational"):
    """The topics are the parameters λ of Dirichlet distributions (Hoffman et al. 2010).

    Attributes:
        updates: How many times λ has been updated, which sets the next learning rate.
        max_rounds, tolerance: When a document's E-step stops.
        bound: The evidence lower bound of the fit, for each token.
    """

    editor = "weights"

    updates: int
    online: bool
    max_rounds: int
    tolerance: float
    bound: float | None = None

    def infer(
        self, model: TopicModel, corpus: Corpus, workers: Workers, monitor: Monitor
    ) -> tuple[Array, Array]:
        from themery.inference.variational import infer_documents

        return infer_documents(model, corpus, workers, monitor)
