"""Parts: what only some models have, with the behaviour that makes those models differ."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from inspect import get_annotations
from typing import TYPE_CHECKING, Any, ClassVar, Self, dataclass_transform

import polars as pl

from themery.core.arrays import Array
from themery.core.errors import DamagedError, SettingError
from themery.core.lazy_arrays import whole

if TYPE_CHECKING:
    from themery.core.corpus import Corpus
    from themery.core.model import TopicModel
    from themery.core.parts.regrouping import Regrouping
    from themery.inference.held_out import HeldOut
    from themery.runtime.monitor import Monitor
    from themery.runtime.workers import Workers

# The classes that have been imported, by their keys in `TopicModel.parts`.
PART_CLASSES: dict[str, type["Part"]] = {}

_REQUIRED = object()


class _Field:
    """A part's attribute, which is read from disk when it is first used."""

    def __init__(self, name: str, default: Any) -> None:
        self._name = name
        self._default = default

    def __get__(self, part: "Part | None", owner: type["Part"]) -> Any:
        if part is None:
            return self
        if self._name in part:
            return part[self._name]
        if self._default is _REQUIRED:
            raise DamagedError(f"The model is damaged: its {owner.key} part has no {self._name}.")
        return self._default


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Part(Mapping[str, Any]):
    """Named values that never change. Each is a NumPy array or a JSON value.

    A subclass declares its fields as a dataclass does. Only those that were given are stored, so
    a field with a default may be added without a new format.

    Attributes:
        key: The part's name in `TopicModel.parts`, and on disk.
        stored: The values as they were given. A large one may still be on disk.

    Example:
        >>> class DecayPart(Part, key="decay"):
        ...     rate: float
        ...     floor: float = 0.0
        >>> part = DecayPart(rate=0.5)
        >>> part.floor, dict(part | {"floor": 0.1})
        (0.0, {'rate': 0.5, 'floor': 0.1})
    """

    key: ClassVar[str]
    # What to tell someone who asks for this part of a model that has none.
    missing: ClassVar[str] = ""
    # The name of the handlers in `steering` that edit a model with this part, if any do.
    editor: ClassVar[str | None] = None
    # Whether the fit rests on a matrix's leading directions, which hardly depend on the seed.
    is_spectral: ClassVar[bool] = False
    # Whether a topic's `top_words` pass over those that are nearly as common in the other topics.
    prefers_own_words: ClassVar[bool] = False

    def __init_subclass__(cls, key: str | None = None) -> None:
        for name in get_annotations(cls):
            setattr(cls, name, _Field(name, vars(cls).get(name, _REQUIRED)))
        if key is not None:
            cls.key = key
            PART_CLASSES[key] = cls

    def __init__(self, **values: Any) -> None:
        self.stored = values

    def __getitem__(self, name: str) -> Any:
        return whole(self.stored[name])

    def __contains__(self, name: object) -> bool:
        return name in self.stored

    def __iter__(self) -> Iterator[str]:
        return iter(self.stored)

    def __len__(self) -> int:
        return len(self.stored)

    def __bool__(self) -> bool:
        """A part with no values is still there."""
        return True

    def __or__(self, changes: Mapping[str, Any]) -> Self:
        return type(self)(**{**self.stored, **changes})

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.stored!r})"

    @classmethod
    def of(cls, model: "TopicModel") -> Self:
        """The model's part of this class, checked, since it may have come from a file."""
        part = model.part(cls)
        if part is None:
            raise SettingError(cls.missing or f"This {model.kind} model has no {cls.key}.")
        part.check(model)
        return part

    def check(self, model: "TopicModel") -> None:
        """Raise `DamagedError` unless the part's shapes are the model's. Kernels check none."""

    def commands(self) -> dict[str, str]:
        """The commands that show what only this part has, and their purposes."""
        return {}

    def stopped_words(self) -> Sequence[int]:
        """The ids of the words that an edit made stop words."""
        return ()

    def after_edit(self, model: "TopicModel", change: "Regrouping") -> "TopicModel":
        """The model, whose weights an edit has changed, with this part brought up to date."""
        return model

    def over_documents(self, bans: Iterable[tuple[int, int]]) -> Self | None:
        """The part for the same topics over other documents; None if it is about the old ones."""
        return self

    def document_columns(
        self, model: "TopicModel", corpus: "Corpus", passages: bool
    ) -> dict[str, pl.Series]:
        """What the part adds to a table of the model's documents, or of its passages."""
        return {}


class InferencePart(Part):
    """A part that finds documents' topics in its own way. Without one, they are folded in."""

    def infer(
        self, model: "TopicModel", corpus: "Corpus", workers: "Workers", monitor: "Monitor"
    ) -> tuple[Array, Array]:
        """The corpus's `doc_weights` and `doc_lengths`. Its vocabulary is the model's.

        The corpus has its documents too, so they may be read for more than their words. Where the
        prior differs by document, the weights include what it has beyond `model.doc_prior`.
        """
        raise NotImplementedError

    def score(self, inferred: "TopicModel", corpus: "Corpus") -> "HeldOut | None":
        """The likelihood of the corpus's tokens, if it is not that of `inferred`'s own topics."""
        return None


def as_part(key: str, values: Mapping[str, Any]) -> Part:
    """Named values as the class that has this key, or else as a plain `Part`."""
    kind = PART_CLASSES.get(key, Part)
    if isinstance(values, kind):
        return values
    return kind(**(values.stored if isinstance(values, Part) else values))
