"""How a correlated model's covariates change each topic's share."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from themery.core.errors import SettingError, UnknownError
from themery.core.model import TopicModel
from themery.inference.correlation import Correlation
from themery.inference.covariates import Covariate
from themery.reading.table import listed

_ROUNDING = 1e-9


def _terms(covariate: Covariate) -> Iterator[tuple[str, str, int, float]]:
    """Each term's column, comparison and documents, and what scales its coefficient to that."""
    name, documents = covariate.column, covariate.documents
    if covariate.kind == "category":
        baseline, *others = covariate.levels
        for level, count in zip(others, documents[1:], strict=True):
            yield name, f"{level} vs {baseline}", count, 1.0
    else:
        way = "later" if covariate.kind == "date" else "more"
        yield name, f"{covariate.unit} {way}", documents[0], covariate.step / covariate.scale


def _named(covariates: list[Covariate], name: str | None) -> list[str]:
    known = [each.column for each in covariates]
    if name is None:
        return known
    alike = [each for each in known if each.casefold() == name.strip().casefold()]
    if not alike and name not in known:
        raise UnknownError(f"The model has no covariate {name!r}. Try {listed(known)}.")
    return [name] if name in known else alike


def covariate_effects(
    model: TopicModel,
    covariate: str | None = None,
    topics: Sequence[int] | None = None,
    level: float = 0.95,
) -> pl.DataFrame:
    """The change in each topic's share that goes with each covariate, the others held equal.

    There is a row for each `comparison` and topic, the greatest rise first; `covariate` and
    `topics` keep only some. An `effect` of 0.02 is two percentage points. `low` and `high` bound it
    at this confidence level, and it is `clear` if they exclude zero. `documents` counts the fitted
    input documents that have the category's level, or the number.
    """
    from scipy.special import stdtrit

    prior = Correlation.of(model)
    if not prior.covariates:
        raise SettingError(
            "This model was fitted with no covariates, so it has no effects. Name a column with "
            "--covariate (covariates= in Python) when you fit."
        )
    if not 0 < level < 1:
        raise SettingError(f"The confidence level must be between 0 and 1, not {level}.")
    rows = [term for each in prior.covariates for term in _terms(each)]
    terms = pl.DataFrame(rows, ["covariate", "comparison", "documents", "scale"], orient="row")
    names = [model.name(topic) for topic in model.topic_ids]
    places = [model.position(topic) for topic in topics or model.topic_ids]
    named = pl.DataFrame({"topic": model.topic_ids, "name": names})
    scale = terms["scale"].to_numpy()[:, None]
    effects, errors = (np.ravel(each * scale) for each in (prior.effects, prior.errors))
    reach = errors * stdtrit(prior.freedom.ravel(), (1 + level) / 2)
    table = (
        terms.drop("scale")
        .with_row_index("term")
        .join(named, how="cross", maintain_order="left_right")
    )
    table = table.with_columns(
        effect=effects,
        error=errors,
        low=effects - reach,
        high=effects + reach,
        clear=np.abs(effects) > reach + _ROUNDING,
    )
    wanted = pl.col("covariate").is_in(_named(prior.covariates, covariate))
    table = table.filter(wanted, pl.col("topic").is_in(named["topic"].gather(places).to_list()))
    return table.sort("term", -pl.col("effect"), maintain_order=True).drop("term")
