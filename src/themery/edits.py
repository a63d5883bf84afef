"""The edits that `Project.edit` takes."""

from themery.steering.edits import (
    AddWord,
    CannotLink,
    CreateTopic,
    DeleteTopic,
    Edit,
    MergeTopics,
    MustLink,
    PromoteWord,
    RemoveDocument,
    RemoveWord,
    RenameTopic,
    SetAnchors,
    SplitTopic,
    StopWord,
    from_json,
)

__all__ = [
    "AddWord",
    "CannotLink",
    "CreateTopic",
    "DeleteTopic",
    "Edit",
    "MergeTopics",
    "MustLink",
    "PromoteWord",
    "RemoveDocument",
    "RemoveWord",
    "RenameTopic",
    "SetAnchors",
    "SplitTopic",
    "StopWord",
    "from_json",
]
