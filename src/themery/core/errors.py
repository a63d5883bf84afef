"""Errors that a user can act on. Each says what happened and what to try."""

from themery.core.advice import Advice, Message

# How Polars begins its warning, just before it would crash the process.
OLD_PROCESSOR_WARNING = "Missing required CPU features"


class ThemeryError(Exception):
    """The base of every error that Themery raises on purpose.

    Args:
        parts: What happened, and then any `Advice` on the settings that would mend it.
    """

    def __init__(self, *parts: str | Advice) -> None:
        super().__init__(Message(*parts))

    @property
    def message(self) -> str:
        """The message with its advice, for an interface to spell or another message to quote."""
        message: str = self.args[0]
        return message


class InputError(ThemeryError, ValueError):
    """A file, frame or value cannot be read as documents."""


class CorpusError(ThemeryError, ValueError):
    """The documents were read, but cannot give what was asked."""


class SettingError(ThemeryError, ValueError):
    """An argument has a value that makes no sense."""


class UnknownError(ThemeryError, LookupError):
    """A topic, word, document, column or label that does not exist was named."""


class LimitError(ThemeryError, ValueError):
    """The input is past a stated limit."""


class EditError(ThemeryError, ValueError):
    """An edit cannot be made. The model is unchanged."""


class ProjectError(ThemeryError):
    """A project or saved model cannot be opened or written."""


class DamagedError(ProjectError):
    """A stored file is not what was written."""


class ChartError(ThemeryError):
    """A chart could not be drawn. Its numbers are still there."""


class MissingExtraError(ThemeryError, ImportError):
    """An optional dependency is not installed."""

    @classmethod
    def of(cls, subject: str, extra: str) -> "MissingExtraError":
        # Themery is in no package index, where its name could fetch a stranger's package.
        return cls(
            f"{subject} needs the {extra} extra, an optional part. Install Themery again with that "
            f'word in the brackets, as in "themery[{extra}] @ git+ADDRESS", or run this in the '
            f'folder of its source: pip install ".[{extra}]"'
        )


class Cancelled(ThemeryError):
    """The user stopped the work."""
