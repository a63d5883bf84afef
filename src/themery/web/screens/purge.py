"""The History screen's button that erases what was undone."""

from themery.web.jobs import Outcome
from themery.web.request import PROJECT, Visit, action


@action(f"{PROJECT}/purge", "Erasing what was undone")
def purge(visit: Visit) -> Outcome:
    from themery.project.purging import purged_note

    with visit.desk.changing(visit.stamp, visit.monitor) as project:
        return Outcome(purged_note(project.purge()))
