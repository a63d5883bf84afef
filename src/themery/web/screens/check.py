"""Check: scores and warnings, intrusion tests, and the number of topics."""

import shutil

from starlette.responses import Response

from themery.core.errors import SettingError
from themery.project import judging
from themery.project.fit import other_sizes, refit_project
from themery.project.intrusion import IntrusionTests
from themery.web.actions import task
from themery.web.charts import picture
from themery.web.jobs import Outcome
from themery.web.request import PROJECT, WebRequest, page
from themery.web.session import Cache

_TOPICS_A_PAGE = 50


@page(f"{PROJECT}/check")
def check(request: WebRequest) -> Response:
    return request.render("check.html", shown=request.shown)


@page(f"{PROJECT}/parts/scores", heavy=True)
def scores(request: WebRequest) -> Response:
    from themery.project.evaluate import evaluate_project

    project = request.shown.project
    result = request.shown.kept("evaluation", lambda: evaluate_project(project))
    tests = IntrusionTests(project)
    paging = request.paging(result.topics.height, _TOPICS_A_PAGE)
    return request.render(
        "parts/scores.html",
        result=result,
        rows=result.topics.sort("npmi")[paging.rows].rows(named=True),
        paging=paging,
        people=tests.scores(),
        earlier=tests.note_on_earlier_scores(),
    )


@page(f"{PROJECT}/parts/diagnostics", heavy=True)
def diagnostics(request: WebRequest) -> Response:
    from themery.analysis.diagnostics import diagnostics

    shown = request.shown
    table = shown.kept("diagnostics", lambda: diagnostics(shown.model, shown.corpus))
    return request.render("parts/diagnostics.html", table=table)


@task(f"{PROJECT}/stability", "Fitting again from other random starts")
def stability(request: WebRequest) -> Outcome:
    judging.check_stability(request.shown.project, monitor=request.monitor)
    request.session.shown().kept = Cache()  # The warnings and the scores take the result in.
    return Outcome("Stability has been checked.")


@task(f"{PROJECT}/held-out", "Scoring unseen documents")
def held_out(request: WebRequest) -> Outcome:
    judging.check_held_out(request.shown.project, monitor=request.monitor)
    request.session.shown().kept = Cache()
    return Outcome("The fit to unseen documents has been scored.")


@page(f"{PROJECT}/intrusion", heavy=True)
def intrusion(request: WebRequest) -> Response:
    tests, judge = IntrusionTests(request.shown.project), request.text("judge").strip()
    question = tests.next_question(judge) if judge else None
    # A running score would tell the judge which answers were right.
    people = None if question else tests.scores()
    earlier = "" if question else tests.note_on_earlier_scores()
    return request.render(
        "intrusion.html", judge=judge, question=question, people=people, earlier=earlier
    )


@task(f"{PROJECT}/answer", "Saving the answer")
def answer(request: WebRequest) -> Outcome:
    choice = request.number("choice") if request.text("choice") else None
    IntrusionTests(request.shown.project).answer(
        request.text("question"), request.text("judge"), choice
    )
    return Outcome()


@page(f"{PROJECT}/size")
def size(request: WebRequest) -> Response:
    choice, others = request.session.size_choice, other_sizes(request.shown.project)
    return request.render("size.html", shown=request.shown, choice=choice, others=others)


@page(f"{PROJECT}/parts/size", heavy=True)
def size_part(request: WebRequest) -> Response:
    from themery.views.charts.evaluation import size_chart

    if (choice := request.session.size_choice) is None:
        raise SettingError("No numbers of topics have been compared yet.")
    drawn = request.shown.kept(("size", choice), lambda: picture(size_chart(choice)))
    return request.render("parts/size.html", picture=drawn)


@task(f"{PROJECT}/compare-sizes", "Comparing numbers of topics")
def compare_sizes(request: WebRequest) -> Outcome:
    from themery.project.evaluate import compare_sizes

    choice = compare_sizes(request.shown.project, request.text("sizes"), request.monitor)
    request.session.size_choice = choice
    return Outcome(f"{choice.best} topics suit these documents best.")


@task(f"{PROJECT}/refit", "Finding the topics")
def refit(request: WebRequest) -> Outcome:
    """The same documents and settings with another number of topics, as a new project."""
    from themery.project.carrying_over import label_events, take_labels

    workspace = request.site.workspace
    n_topics, across = request.number("topics"), request.text("across")
    name = workspace.reserve(f"{request.name[:36]}-{n_topics}-topics")
    path = workspace.path(name)
    try:
        made = refit_project(request.shown.project, path, n_topics, request.monitor, across)
    finally:
        if not workspace.is_fitted(name):  # Nothing could resume from its checkpoint.
            shutil.rmtree(path)
    kept = take_labels(made, label_events(request.shown.project))
    return Outcome(
        f"Found {made.model.n_topics} topics. {kept}".strip(),
        go=f"{request.site.address_of(name)}/",
    )
