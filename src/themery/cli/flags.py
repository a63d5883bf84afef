"""A flag is either used or refused. A command says here when each of its flags has a use."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields
from typing import Any

from themery.cli.terminal import flag_named
from themery.core.errors import SettingError

# Every spelling of the flags on the command line, whether or not a value is the default.
_typed: ContextVar[frozenset[str]] = ContextVar("typed", default=frozenset())


def refuse_repeats(options: Sequence[Any]) -> None:
    """Refuse a flag that takes one value and came twice, since only the last would count."""
    for option in options:
        if options.count(option) > 1 and not (option.multiple or option.is_flag):
            raise SettingError(f"{max(option.opts, key=len)} takes one value here. Give it once.")


@contextmanager
def typed_flags(options: Sequence[Any]) -> Iterator[None]:
    """Run a command for which these options were typed."""
    token = _typed.set(frozenset(name for option in options for name in option.opts))
    try:
        yield
    finally:
        _typed.reset(token)


def used_only(where: str, is_so: object, *flags: str) -> None:
    """Refuse these flags if they were typed, unless this run has a use for them.

    Args:
        where: When they have a use, to finish "It is only used ...".
        is_so: Whether that holds for this run.
        flags: Their long names.

    Example:
        >>> used_only("with --chart", chart is not None, "--width")  # doctest: +SKIP
    """
    for flag in flags:
        if not is_so and flag in _typed.get():
            raise SettingError(f"{flag} is only used {where}. Leave it out.")


def used_by(subject: str, subjects: Mapping[str, Sequence[str]]) -> None:
    """Refuse a flag that only the command's other subjects use.

    Args:
        subject: What was asked for, such as the name of a chart.
        subjects: For each flag that not all the subjects use, those that do.
    """
    for flag, users in subjects.items():
        used_only(f"for {' or '.join(users)}, not for {subject}", subject in users, flag)


def flags_of(group: Any) -> list[str]:
    """The flags of a group, such as `ReadingOptions`."""
    return [flag_named(field.name) for field in fields(group)]
