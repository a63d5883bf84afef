"""The settings that the command line and the workbench offer for a fit.

Those of every sampler are here. A model declares its own as `OPTIONS`, in its folder's
`options.py`. Every command imports those files, so they import nothing heavy.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from themery.core.word_lists import split_words
from themery.models.registry import KINDS


@dataclass(frozen=True)
class Option:
    """A flag of `themery fit` and, if it has a `label`, a field of the workbench.

    It applies to every model whose estimator takes its argument.

    Attributes:
        name: `patch_size` makes the flag --patch-size.
        metavar: What stands for its value in the help. With "COL" the field lists the columns.
        help: What it does, in a sentence.
        type: str, int, float or Path.
        argument: The estimator's argument, if that is not `name`. Lists for one are joined.
        convert: Makes the argument's value from what was typed.
        implies: Other arguments that it sets.
        repeatable: Whether it can be given several times, to make a list.
        minimum: The least number that it takes.
        section: Its heading in the help.
        label: The label of its field.
        blank: What the field shows when nothing is chosen.
        choices: The values that the field offers, and their labels.

    Example:
        >>> Option("depth", "N", "The levels of the tree.", type=int, label="Levels").name
        'depth'
    """

    name: str
    metavar: str
    help: str
    type: type = str
    argument: str = ""
    convert: Callable[[Any], Any] | None = None
    implies: Mapping[str, Any] = field(default_factory=dict)
    repeatable: bool = False
    minimum: int | None = None
    section: str | None = None
    label: str = ""
    blank: str = "Automatic"
    choices: Mapping[str, str] = field(default_factory=dict)

    def arguments(self, value: Any) -> dict[str, Any]:
        """The estimator's arguments, when the option has this value."""
        converted = self.convert(value) if self.convert else value
        return {self.argument or self.name: converted, **self.implies}

    def suits(self, parameters: Mapping[str, Any]) -> bool:
        """Whether an estimator with these parameters takes the option."""
        return all(name in parameters for name in (self.argument or self.name, *self.implies))


def word_lists(typed: list[str]) -> list[list[str]]:
    """One list of words for each time that an option was given."""
    return [split_words(each) for each in typed]


def guidance(name: str, help: str) -> Option:
    """An option that takes lists of words."""
    return Option(name, "A,B,...", help, convert=word_lists, repeatable=True, section="Guidance")


USES_A_COLUMN = "Models that use a column"

OPTIONS = (
    Option(
        "seed",
        "N",
        "The number that sets the random start; 0 by default. The same seed gives the same topics.",
        int,
        "random_state",
        minimum=0,
    ),
    Option(
        "threads",
        "N",
        "How many processor cores to use. By default, all of them.",
        int,
        "n_jobs",
        minimum=1,
    ),
    Option("cluster", "ADDRESS", "Share the work among this Dask scheduler's workers."),
    Option(
        "passes",
        "N",
        "The most passes over the text, for a model that makes no sweeps.",
        int,
        "max_iter",
        minimum=1,
    ),
    Option(
        "sweeps",
        "N",
        "Make exactly this many passes over the text. By default, go on until the topics settle.",
        int,
        "max_sweeps",
        implies={"tol": 0},
        minimum=1,
    ),
    Option("chains", "N", "Fit this many times, and keep the best.", int, "n_chains", minimum=1),
    Option(
        "alpha",
        "X",
        "Fix α: a smaller one gives each document fewer topics. By default LDA learns it.",
        float,
        "doc_topic_prior",
    ),
    Option(
        "beta",
        "X",
        "Fix β: a smaller one gives each topic fewer words. By default LDA learns it.",
        float,
        "topic_word_prior",
    ),
)


@cache
def all_options() -> dict[str, Option]:
    """Every option by its name: the shared ones, and then each model's."""
    options = list(OPTIONS)
    folders = [kind.module.split(".")[0] for kind in KINDS.values() if "." in kind.module]
    for folder in dict.fromkeys(folders):
        if find_spec(module := f"themery.models.{folder}.options"):
            options += import_module(module).OPTIONS
    return {option.name: option for option in options}
