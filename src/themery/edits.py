"""The edits that `Project.edit` takes."""

from themery.steering.edits import *  # noqa: F403
