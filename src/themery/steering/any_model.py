"""What each edit does that needs nothing of the way that a model was fitted."""

from dataclasses import dataclass, field

from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.core.naming import DescriptionsPart
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers
from themery.steering import edits


@dataclass
class ModelDraft:
    """One edit's working copy. A handler replaces `model`, and may add `notes` for the user."""

    model: TopicModel
    corpus: Corpus
    workers: Workers
    monitor: Monitor
    notes: list[str] = field(default_factory=list)


def rename_topic(draft: ModelDraft, edit: edits.RenameTopic) -> None:
    names = {**draft.model.names, edit.topic: " ".join(edit.name.split())}
    draft.model = draft.model.renamed({topic: name for topic, name in names.items() if name})


def describe_topic(draft: ModelDraft, edit: edits.DescribeTopic) -> None:
    part = draft.model.part(DescriptionsPart) or DescriptionsPart()
    draft.model = draft.model.with_parts(part.updated({edit.topic: " ".join(edit.text.split())}))
