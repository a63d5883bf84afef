"""How the documents were coded, in words that a client or a reviewer can read."""

from themery.core.messages import counted
from themery.labelling.ledger import UNCLEAR_BELOW
from themery.labelling.shares import LEAST_CHECKED
from themery.project.coding.coders import agreement_of
from themery.project.coding.shares import Shares
from themery.views.workbook.codes import UNREADABLE, Codes

_DONE = {
    "by hand": "coded by hand",
    "approved": "predicted and then approved by a person",
    "predicted": "predicted by a program that learnt from {}",
    "main topic": "given their main topic",
    "unclear": "left uncoded as unclear",
    "set aside": "left uncoded because their topic was set aside",
    UNREADABLE: "left uncoded because they have no word that the model knows",
}


def _coding(codes: Codes) -> str:
    counts = dict(codes.sources.drop_nulls().value_counts().iter_rows())
    learnt_from = "the hand coding and the codebook"
    if codes.view is not None and not codes.view.answers:
        learnt_from = "the codebook alone, with no hand coding"
    parts = [
        f"{counts[source]:,} {done.format(learnt_from)}"
        for source, done in _DONE.items()
        if source in counts
    ]
    text = f"There are {counted(sum(counts.values()), 'answer')}: {'; '.join(parts)}."
    if codes.view is None:
        return (
            f"{text} The codes are the topics of a topic model, and no person has checked which "
            "answer has which. The confidence is the share of the answer that its main topic has, "
            f"and an answer is unclear if that is under {UNCLEAR_BELOW:.0%}."
        )
    ledger = codes.view.state.ledger
    text += " The confidence is the estimated chance that a prediction is right"
    if ledger.unclear_below:
        text += f", and one under {ledger.unclear_below:.0%} is unclear."
    else:
        text += ". Every prediction was kept, however unsure."
    if ledger.several:
        text += " An answer can have several codes, so percentages can add up to more than 100."
    return text


def coding_method(codes: Codes, shares: Shares | None, weights: str | None) -> dict[str, str]:
    """Paragraphs by their headings. They quote no answer and name no coder."""
    paragraphs = {"Coding": _coding(codes)}
    counting = "Percentages are of the answers that are not blank"
    counting += f", weighted by {weights}. Counts are not weighted." if weights else "."
    if codes.view is None:
        return paragraphs | {"Counts": counting}
    if accuracy := codes.view.progress.accuracy:
        paragraphs["Accuracy"] = (
            f"In a random check, {accuracy.right:,} of {accuracy.audited:,} answers were predicted "
            f"right without having been seen (95% interval {accuracy.low:.0%} to "
            f"{accuracy.high:.0%})."
        )
        if codes.view.state.ledger.unclear_below:
            paragraphs["Accuracy"] += " That includes predictions which would be left as unclear."
        if codes.view.state.ledger.several:
            paragraphs["Accuracy"] += (
                " A prediction counts as right if its likeliest code is one of the answer's codes."
            )
    if (agreement := agreement_of(codes.view)).documents:
        left = len(agreement.unsettled)
        unsettled = f" That leaves {counted(left, 'disagreement')} to settle." if left else ""
        paragraphs["Agreement"] = agreement.summary + unsettled
    if shares is not None and shares.n_checked < LEAST_CHECKED:
        paragraphs |= {"Counts": counting, "Shares": shares.note}
    elif shares is not None:
        paragraphs["Counts"] = counting
        paragraphs["Shares to quote"] = (
            "Counting predictions gives too much to some codes and too little to others, so quote "
            "the corrected shares. The correction uses the mistakes found in the random check "
            "(prediction-powered inference; Angelopoulos and others, 2023). The shares take in "
            f"every answer that is not blank, whether or not it has a code. {shares.note}"
        )
    elif set(codes.sources.drop_nulls()) <= {"by hand", "approved", UNREADABLE}:
        paragraphs["Counts"] = counting
    else:
        paragraphs["Counts"] = (
            f"{counting} The predictions have not been checked against a random sample, so the "
            "counts may be far out, and there are no intervals."
        )
    return paragraphs
