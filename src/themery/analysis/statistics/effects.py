"""How a correlated model's covariates change each topic's share."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import polars as pl

from themery.analysis.statistics.intervals import check_level
from themery.analysis.warnings import check_same_documents
from themery.core.advice import Advice, Setting
from themery.core.arrays import Array
from themery.core.columns import column_as_written, input_documents, parent_rows
from themery.core.corpus import Corpus
from themery.core.errors import SettingError, UnknownError
from themery.core.messages import listed
from themery.core.model import TopicModel
from themery.inference.regression.covariates import Covariate
from themery.inference.regression.effects import Effects, regress_shares
from themery.inference.regression.units import AUTO, describe_units, sources_under
from themery.models.correlated.part import CorrelationPart
from themery.models.correlated.prevalence import Prevalence
from themery.runtime.blas import single_threaded_blas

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
        raise UnknownError(
            f"The model has no covariate {name!r}: it was not fitted with that column. Try "
            f"{listed(known)}."
        )
    return [name] if name in known else alike


def _fitted(
    model: TopicModel, corpus: Corpus, unit: str | None
) -> tuple[Prevalence, Array, Array, Array]:
    """The prior's design; and the input documents that were fitted, their shares and pulls."""
    from scipy.sparse import csr_array, hstack

    prior = CorrelationPart.of(model)
    parents = parent_rows(corpus)
    rows = np.flatnonzero(model.doc_lengths)
    # Documents that were added since the fit come last.
    fitted = np.unique(parents[rows])[: sum(prior.design[0].documents)]
    rows = rows[parents[rows] <= fitted[-1]]
    documents = input_documents(corpus)
    terms = [each.terms(column_as_written(documents, each.column))[0] for each in prior.design]
    design = hstack([csr_array(np.ones((terms[0].shape[0], 1))), *terms], format="csr")
    sources = sources_under(corpus, unit)
    shares = model.proportions(rows)
    prevalence = Prevalence(design, parents[rows], model.doc_lengths[rows], sources)
    with single_threaded_blas():
        pulls = prevalence.pulls(np.log(shares.clip(1e-30)), prior.coefficients, prior.responses)
        return prevalence, fitted, prevalence.document_shares(shares), pulls


def prior_pulls(model: TopicModel, corpus: Corpus, rows: Array) -> Array | None:
    """How far these input documents move the others' shares, if covariates shaped the prior."""
    prior = model.part(CorrelationPart)
    if prior is None or not prior.design:
        return None
    _, fitted, _, own = _fitted(model, corpus, AUTO)
    pulls = np.zeros((len(rows), model.n_topics))
    pulls[np.searchsorted(rows, fitted)] = own
    return pulls


@lru_cache(1)  # A report asks for every topic's effects.
def _estimated(model: TopicModel, corpus: Corpus, unit: str | None) -> Effects:
    """The effects in the fitted documents, worked out again under another unit."""
    check_same_documents(model, corpus)
    covariates = CorrelationPart.of(model).design
    prevalence, fitted, shares, pulls = _fitted(model, corpus, unit)
    with single_threaded_blas():
        return regress_shares(corpus, covariates, prevalence.design, fitted, shares, pulls, unit)


def _effects(model: TopicModel, corpus: Corpus | None, unit: str | None) -> Effects:
    """The fit's own effects, unless another unit is asked for or the fit sought none."""
    prior = CorrelationPart.of(model)
    if corpus is None and unit != AUTO:
        raise SettingError("To choose the unit, pass the documents too, as corpus=.")
    if corpus is None or (unit == AUTO and prior.units is not None):
        units = prior.units or [None] * len(prior.design)
        return Effects(prior.effects, prior.errors, prior.freedom, units, prior.n_copies)
    found = _estimated(model, corpus, unit)
    if prior.units is None:  # Only such a fit's own errors allow for the pull of its prior.
        found = found._replace(errors=np.maximum(found.errors, prior.errors))
    return found


def effects_note(model: TopicModel, corpus: Corpus | None = None, unit: str | None = AUTO) -> str:
    """Sentences on what `covariate_effects` counts as independent; empty if every document."""
    found = _effects(model, corpus, unit)
    columns = dict.fromkeys(filter(None, found.units))
    sentences = [describe_units(None, found.n_copies), *(describe_units(c, 0) for c in columns)]
    return " ".join(filter(None, sentences))


def covariate_effects(
    model: TopicModel,
    covariate: str | None = None,
    topics: Sequence[int] | None = None,
    level: float = 0.95,
    *,
    corpus: Corpus | None = None,
    unit: str | None = AUTO,
) -> pl.DataFrame:
    """The change in each topic's share that goes with each covariate, the others held equal.

    There is a row for each `comparison` and topic, the greatest rise first; `covariate` and
    `topics` keep only some. An `effect` of 0.02 is two percentage points. `low` and `high` bound it
    at this confidence level, and it is `clear` if they exclude zero. `documents` counts the fitted
    input documents that have the category's level, or the number.

    Copies count as one source, and the errors are clustered by the column in the table's `unit`,
    whose documents are not independent. To overrule that, pass the `corpus`, and as `unit` a column
    or "none".
    """
    from scipy.special import stdtrit

    prior = CorrelationPart.of(model)
    if not prior.design:
        raise SettingError(
            "This model was fitted with no covariates, which are columns that may change the "
            "topics' shares. So it has no effects to show.",
            Advice("Name a column with {} when you fit.", Setting("covariates")),
        )
    check_level(level)
    rows = [term for each in prior.design for term in _terms(each)]
    terms = pl.DataFrame(rows, ["covariate", "comparison", "documents", "scale"], orient="row")
    found = _effects(model, corpus, unit)
    units = dict(zip((each.column for each in prior.design), found.units, strict=True))
    names = [model.name(topic) for topic in model.topic_ids]
    places = [model.position(topic) for topic in topics or model.topic_ids]
    named = pl.DataFrame({"topic": model.topic_ids, "name": names})
    scale = terms["scale"].to_numpy()[:, None]
    effects, errors = (np.ravel(each * scale) for each in (found.effects, found.errors))
    reach = errors * stdtrit(found.freedom.ravel(), (1 + level) / 2)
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
        unit=pl.col("covariate").replace_strict(units, return_dtype=pl.String),
    )
    wanted = pl.col("covariate").is_in(_named(prior.design, covariate))
    table = table.filter(wanted, pl.col("topic").is_in(named["topic"].gather(places).to_list()))
    return table.sort("term", -pl.col("effect"), maintain_order=True).drop("term")
