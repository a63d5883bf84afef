"""Check: scores and warnings, intrusion tests, and the number of topics."""

import shutil

from starlette.responses import Response

from themery.core.errors import SettingError
from themery.project import judging
from themery.project.fit import refit_project
from themery.project.intrusion import IntrusionTests
from themery.web.actions import task
from themery.web.charts import picture
from themery.web.jobs import Outcome
from themery.web.request import PROJECT, Visit, page
from themery.web.session import Memo

_TOPICS_A_PAGE = 50


@page(f"{PROJECT}/check")
def check(visit: Visit) -> Response:
    return visit.render("check.html", shown=visit.shown)


@page(f"{PROJECT}/parts/scores", heavy=True)
def scores(visit: Visit) -> Response:
    from themery.project.evaluate import evaluate_project

    project = visit.shown.project
    result = visit.shown.kept("evaluation", lambda: evaluate_project(project))
    paging = visit.paging(result.topics.height, _TOPICS_A_PAGE)
    return visit.render(
        "parts/scores.html",
        result=result,
        rows=result.topics.sort("npmi")[paging.rows].rows(named=True),
        paging=paging,
        people=IntrusionTests(project).scores(),
    )


@page(f"{PROJECT}/parts/diagnostics", heavy=True)
def diagnostics(visit: Visit) -> Response:
    from themery.analysis.diagnostics import diagnostics

    shown = visit.shown
    table = shown.kept("diagnostics", lambda: diagnostics(shown.model, shown.corpus))
    return visit.render("parts/diagnostics.html", table=table)


@task(f"{PROJECT}/stability", "Fitting again with other seeds")
def stability(visit: Visit) -> Outcome:
    judging.check_stability(visit.shown.project, monitor=visit.monitor)
    visit.desk.shown().kept = Memo()  # The warnings and the scores take the result in.
    return Outcome("Stability has been checked.")


@task(f"{PROJECT}/held-out", "Scoring unseen documents")
def held_out(visit: Visit) -> Outcome:
    judging.check_held_out(visit.shown.project, monitor=visit.monitor)
    visit.desk.shown().kept = Memo()
    return Outcome("The fit to unseen documents has been scored.")


@page(f"{PROJECT}/intrusion", heavy=True)
def intrusion(visit: Visit) -> Response:
    tests, judge = IntrusionTests(visit.shown.project), visit.text("judge").strip()
    question = tests.next_question(judge) if judge else None
    # A running score would tell the judge which answers were right.
    people = None if question else tests.scores()
    return visit.render("intrusion.html", judge=judge, question=question, people=people)


@task(f"{PROJECT}/answer", "Saving the answer")
def answer(visit: Visit) -> Outcome:
    choice = visit.number("choice") if visit.text("choice") else None
    IntrusionTests(visit.shown.project).answer(visit.text("question"), visit.text("judge"), choice)
    return Outcome()


@page(f"{PROJECT}/size")
def size(visit: Visit) -> Response:
    return visit.render("size.html", shown=visit.shown, choice=visit.desk.size_choice)


@page(f"{PROJECT}/parts/size", heavy=True)
def size_part(visit: Visit) -> Response:
    from themery.views.charts.evaluation import size_chart

    if (choice := visit.desk.size_choice) is None:
        raise SettingError("No numbers of topics have been compared yet.")
    drawn = visit.shown.kept(("size", choice), lambda: picture(size_chart(choice)))
    return visit.render("parts/size.html", picture=drawn)


@task(f"{PROJECT}/compare-sizes", "Comparing numbers of topics")
def compare_sizes(visit: Visit) -> Outcome:
    from themery.project.evaluate import compare_sizes

    choice = compare_sizes(visit.shown.project, visit.text("sizes"), visit.monitor)
    visit.desk.size_choice = choice
    return Outcome(f"{choice.best} topics suit these documents best.")


@task(f"{PROJECT}/refit", "Finding the topics")
def refit(visit: Visit) -> Outcome:
    """The same documents and settings with another number of topics, as a new project."""
    workspace = visit.site.workspace
    n_topics = visit.number("topics")
    name = workspace.reserve(f"{visit.name[:36]}-{n_topics}-topics")
    path = workspace.path(name)
    try:
        made = refit_project(visit.shown.project, path, n_topics, visit.monitor)
    finally:
        if not workspace.is_fitted(name):  # Nothing could resume from its checkpoint.
            shutil.rmtree(path)
    return Outcome(f"Found {made.model.n_topics} topics.", go=f"{visit.site.address_of(name)}/")
