"""Topics of pictures, and their annotation by correspondence LDA (Blei and Jordan 2003)."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, SettingError
from themery.core.model import TopicModel
from themery.images.build import read_pictures, read_pictures_like, with_captions
from themery.images.caption_words import caption_corpus
from themery.inference.transform import infer
from themery.models.gibbs_base import SampledEstimator
from themery.models.images.correspondence import fit_correspondence
from themery.models.images.part import ANNOTATION_WORDS, PicturesPart
from themery.models.validation import prior, seed_from, topic_count, whole_number
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

_CODEBOOK_SETTINGS = ("n_visual_words", "picture_size", "patch_size")


@dataclass(eq=False, repr=False)
class ImageTopics(SampledEstimator):
    """Topics of pictures. With captions, it also annotates new pictures.

    Wherever a method takes `X`, it is a folder; a list of paths, arrays or Pillow images; a dict
    of those by name; or a corpus from `themery.read_pictures`. Visual words of your own, as
    `Corpus.from_tokens` or `Corpus.from_counts`, are fitted as they are.

    Args:
        n_components: The number of topics.
        n_visual_words: The kinds of patch to tell apart; 500 by default.
        picture_size: Each picture's long side is scaled to this many pixels; 256 by default.
        patch_size: The side of a patch, in those pixels; 16 by default.
        caption_prior: β′, the prior of each caption word in each topic.
        doc_topic_prior, topic_word_prior, max_sweeps, tol, burn_in: As for `LDA`.
        random_state, n_jobs, cluster: As for `LDA`, but a fit with captions runs on this machine.

    Attributes:
        corpus_: The pictures that were fitted, with their thumbnails and captions.

    Example:
        >>> stripes, plain = np.tile([0, 0, 0, 1, 1, 1], (60, 10)), np.ones((60, 60))
        >>> images = ImageTopics(2).fit([stripes, plain] * 3, ["stripes", "blank"] * 3)
        >>> images.annotate([stripes], n_words=1)
        [['stripes']]
    """

    kind = "images"
    n_samples, lag, n_chains, prior_learning = 5, 10, 1, "fixed-point"

    n_components: int = 20
    _: KW_ONLY
    n_visual_words: int | None = None
    picture_size: int | None = None
    patch_size: int | None = None
    caption_prior: float = 0.1
    doc_topic_prior: Any = None
    topic_word_prior: float | None = None
    max_sweeps: int | None = None
    tol: float | None = None
    burn_in: int | None = None
    random_state: Any = 0
    n_jobs: int | None = None
    cluster: Any = None

    def read(self, source: Any, captions: Any = None, **options: Any) -> Corpus:
        """`themery.read_pictures`, with this estimator's settings."""
        seed = seed_from(self.random_state)
        return read_pictures(
            source, captions, random_state=seed, n_jobs=self.n_jobs, **self._sizes(), **options
        )

    def fit(self, X: Any, y: Any = None, monitor: Monitor | None = None) -> Self:
        """Find the topics. `y` is the `captions` of `themery.read_pictures`."""
        topic_count(self.n_components)
        prior("caption_prior", self.caption_prior)
        corpus = self._checked(X, y) if isinstance(X, Corpus) else self.read(X, y, monitor=monitor)
        self._has_captions = corpus.recipe.get("pictures", {}).get("captions") is not None
        super().fit(corpus, None, monitor)
        self.corpus_ = corpus
        return self

    def annotate(self, X: Any, n_words: int = ANNOTATION_WORDS) -> list[list[str]]:
        """The likeliest caption words for each picture, best first. Its own caption is not used."""
        return self._captions.annotations(self._doc_weights(X), whole_number("n_words", n_words))

    def caption_probabilities(self, X: Any) -> Array:
        """Pictures by `caption_words_`: p(word | picture)."""
        return np.array(list(self._captions.caption_probabilities(self._doc_weights(X))))

    @property
    def caption_words_(self) -> list[str]:
        """The words of the captions, commonest first."""
        return list(self._captions.caption_words)

    @property
    def caption_components_(self) -> Array:
        """Topics by `caption_words_`: p(word | topic)."""
        return self._captions.caption_topics()

    def _sizes(self) -> dict[str, Any]:
        return {n: getattr(self, n) for n in _CODEBOOK_SETTINGS if getattr(self, n) is not None}

    def _checked(self, corpus: Corpus, captions: Any) -> Corpus:
        if (own := corpus.recipe.get("pictures")) is None:
            if corpus.documents.texts is not None or captions is not None:
                raise CorpusError(
                    "This corpus is not of pictures. Give a folder of them, or read it with "
                    "themery.read_pictures."
                )
            return corpus
        for name, value in self._sizes().items():
            if value != own[name]:
                raise SettingError(
                    f"This corpus was read with {name}={own[name]}, not {value!r}. Give that "
                    "setting to themery.read_pictures."
                )
        return corpus if captions is None else with_captions(corpus, captions)

    def _fit(self, corpus: Corpus, seed: int, workers: Workers, monitor: Monitor) -> TopicModel:
        if len(corpus) == 1:
            raise CorpusError("There is only one picture, and topics are found among many.")
        fit = self.gibbs_fit(corpus, seed)
        if (captions := caption_corpus(corpus)) is not None:
            priors = fit.alpha, fit.beta, float(self.caption_prior)
            return fit_correspondence(
                corpus, captions, *priors, fit.schedule, seed, workers, monitor
            )
        model = fit.run(workers, monitor)
        return model.with_parts(PicturesPart()) if "pictures" in corpus.recipe else model

    def _corpus(self, X: Any, model: TopicModel | None = None) -> Corpus:
        if model is None or "pictures" not in model.recipe:
            return super()._corpus(X, model)
        return read_pictures_like(X, model.recipe, model.vocabulary, n_jobs=self.n_jobs)

    @property
    def _fits_on_cluster(self) -> bool:
        return not self._has_captions

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags

    @property
    def _captions(self) -> PicturesPart:
        return PicturesPart.with_captions(self._fitted())

    def _doc_weights(self, X: Any) -> Array:
        return infer(self.model_, self._corpus(X, self.model_), self.n_jobs).doc_weights
