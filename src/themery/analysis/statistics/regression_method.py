"""How effects and their intervals were made, fully enough for a reader to repeat it."""

from collections.abc import Iterator

from themery.core.messages import counted
from themery.inference.regression.formula_fit import FormulaFit
from themery.inference.regression.variables import Category


def _estimates(fit: FormulaFit) -> Iterator[str]:
    kind = "weighted least squares" if fit.n_copies or fit.weighted_by else "least squares"
    documents = counted(len(fit.sources), "document")
    yield f"Each share was regressed on {fit.formula} by {kind}, in {documents}."
    if fit.n_blank:
        lack = "a blank value or no weight" if fit.weighted_by else "a blank value"
        yield f"That leaves out {counted(fit.n_blank, 'document')} with {lack}."
    if fit.weighted_by:
        yield f"The sampling weights were those in {fit.weighted_by!r}."
    if fit.n_copies:
        copies = counted(fit.n_copies, "repeat")
        yield (
            "A text and those that repeat or translate it, wholly or in large part "
            f"({copies} in all, with short ones where chance would not explain it), shared the "
            "weight of one document, and were in one cluster."
        )


def _errors(fit: FormulaFit) -> Iterator[str]:
    unit = fit.unit.column
    if unit is not None:
        independent = f"the {fit.n_units:,} clusters by {unit!r}"
    elif fit.n_copies:
        independent = "documents, apart from copies of one another,"
    else:
        independent = "documents"
    yield (
        "Standard errors are cluster-robust (CR2), with Bell and McCaffrey's (2002) degrees of "
        f"freedom, and assume that {independent} are independent."
    )
    if any(isinstance(each, Category) and each.column == unit for each in fit.variables):
        yield f"The comparisons of {unit!r} itself are not clustered by it."
    if unit is None:
        yield "Where the classical error is larger, it is used."
    else:
        yield "No 95% interval is narrower than the 90% one from the variance within clusters."
    if fit.outcomes.variances is not None:
        yield (
            "The errors include a Dirichlet approximation to the posterior variance of each "
            "document's shares, and take the topics as given."
        )
    if fit.outcomes.drifts is not None:
        yield (
            "A stream's topics move, so the intervals also cover what its commonest words alone "
            "would show."
        )


def regression_sentences(fit: FormulaFit) -> Iterator[str]:
    """The estimates, their errors, and the correction for many tests."""
    yield from _estimates(fit)
    yield from _errors(fit)
    yield (
        "The false discovery rate is controlled across each covariate's comparisons and all "
        "topics (Benjamini and Hochberg 1995)."
    )
