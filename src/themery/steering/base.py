"""What every edit has: checked fields, a sentence, a stored form and a command-line form."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, Field, dataclass, fields
from pkgutil import resolve_name
from typing import Any, ClassVar, Self

from themery.core.errors import EditError
from themery.steering.arguments import Argument

# Each edit by its verb, in the order of their classes.
KINDS: dict[str, type["Edit"]] = {}

_ITEMS_IN_A_SENTENCE = 1000


def _argument(field: Field[Any]) -> Argument:
    argument: Argument = field.type.__metadata__[0]  # type: ignore[union-attr]
    return argument


@dataclass(frozen=True)
class Edit:
    """The base of every edit. A subclass's fields have the types in `steering.arguments`.

    Attributes:
        verb: Its name on the command line and in a stored history.
        sentence: How the history words it, with the fields' names in braces.
        handlers: For each editor in `steering.applying` that can make it, the function that does,
            as "module:name" within `themery.steering`. None is imported until it is needed.
        min_items: The fewest items that each of its lists may have.
    """

    verb: ClassVar[str]
    sentence: ClassVar[str]
    handlers: ClassVar[Mapping[str, str]] = {}
    min_items: ClassVar[int] = 1

    def __init_subclass__(cls) -> None:
        if "verb" in vars(cls):
            KINDS[cls.verb] = cls

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is None and field.default is None:
                continue
            argument = _argument(field)
            value = argument.checked(value, field.name, type(self).__name__)
            if argument.max_items and not self.min_items <= len(value) <= argument.max_items:
                raise EditError(
                    f"{self.verb} takes from {self.min_items} to {argument.max_items:,} different "
                    f"{argument.noun}s, not {len(value):,}."
                )
            object.__setattr__(self, field.name, value)

    @classmethod
    def handler(cls, editor: str) -> Callable[[Any, Self], "Edit | None"]:
        """The function that makes this edit on that editor's draft of a model."""
        function: Callable[..., Any] = resolve_name(f"themery.steering.{cls.handlers[editor]}")
        return function

    def named(self, noun: str) -> list[Any]:
        """Every "topic", "word" or "document" that the edit names."""
        found: list[Any] = []
        for field in fields(self):
            if _argument(field).noun == noun:
                found += self._items(field)
        return found

    def _items(self, field: Field[Any]) -> Sequence[Any]:
        value = getattr(self, field.name)
        if value is None:
            return []
        return list(value) if _argument(field).is_list else [value]

    def __str__(self) -> str:
        return self.worded({})

    def worded(self, names: Mapping[int, str]) -> str:
        """Its sentence, with the name after each topic that has one in `names`."""
        values = {}
        for field in fields(self):
            items = self._items(field)
            if _argument(field).noun == "topic":
                items = [f"{id} “{names[id]}”" if id in names else id for id in items]
            values[field.name] = ", ".join(map(str, items[:_ITEMS_IN_A_SENTENCE]))
            if len(items) > _ITEMS_IN_A_SENTENCE:
                values[field.name] += f" and {len(items) - _ITEMS_IN_A_SENTENCE:,} more"
        text = self.sentence.format(**values).removesuffix(": ")
        language = values.get("language")
        return f"{text} ({language})" if language else text

    def redacted(self, placeholder: str) -> str:
        """Its sentence, with `placeholder` for all but the numbers."""
        values = dict.fromkeys(vars(self), placeholder)
        for field in fields(self):
            if _argument(field).is_number:
                values[field.name] = ", ".join(map(str, self._items(field)))
        return self.sentence.format(**values)

    def to_json(self) -> dict[str, Any]:
        """JSON values, which `from_json` reads. Arguments that were left out are left out."""
        values: dict[str, Any] = {"edit": self.verb}
        for name, value in vars(self).items():
            if value not in (None, ()):
                values[name] = list(value) if isinstance(value, tuple) else value
        return values

    @classmethod
    def usage(cls) -> str:
        """How it is typed, such as `split TOPIC [WORD...]`."""
        names = [cls.verb]
        for field in fields(cls):
            name = field.name.upper()
            if _argument(field).is_list:
                name = f"{name.removesuffix('S')}..."
            if not field.kw_only:
                names.append(name if field.default is MISSING else f"[{name}]")
        return " ".join(names)

    def to_arguments(self) -> list[object]:
        """What follows `themery edit PROJECT`. A keyword-only field is a flag."""
        arguments: list[object] = [self.verb]
        flags: list[object] = []
        for field in fields(self):
            items = self._items(field)
            if not field.kw_only:
                arguments += items
            elif items:
                flags += [f"--{field.name}", ",".join(map(str, items))]
        return arguments + flags


def kind_of(verb: object) -> type[Edit]:
    """The class of edit that has this verb."""
    if not isinstance(verb, str) or verb not in KINDS:
        raise EditError(f"There is no edit called {verb!r}. Choose from {', '.join(KINDS)}.")
    return KINDS[verb]


def from_json(values: Mapping[str, Any]) -> Edit:
    """The edit that `Edit.to_json` describes."""
    arguments = dict(values)
    kind = kind_of(arguments.pop("edit", None))
    names = [field.name for field in fields(kind)]
    needed = {field.name for field in fields(kind) if field.default is MISSING}
    if not needed <= set(arguments) <= set(names):
        given = ", ".join(map(str, arguments)) or "nothing"
        raise EditError(f"{kind.verb} takes {', '.join(names)}, but was given {given}.")
    return kind(**arguments)


def from_form(values: Any) -> Edit:
    """Like `from_json`, but numbers and lists may be strings, and an empty option is left out."""
    if not isinstance(values, Mapping):
        raise EditError("That is not an edit.")
    parsed = dict(values)
    for field in fields(kind_of(values.get("edit"))):
        value = values.get(field.name)
        if field.default is None and not value:
            parsed.pop(field.name, None)
        elif isinstance(value, str):
            parsed[field.name] = _argument(field).parsed(value)
    if not parsed.get("language"):  # A page sends it with every edit.
        parsed.pop("language", None)
    return from_json(parsed)


def from_arguments(verb: str, typed: Sequence[str], flags: Mapping[str, Any]) -> Edit:
    """The edit that a command line describes. A list or a text in last place takes all the rest."""
    kind = kind_of(verb.lower().replace("_", "-"))
    values = {name: value for name, value in flags.items() if value}
    if foreign := set(values) - {field.name for field in fields(kind)}:
        raise EditError(f"{kind.verb} does not take --{min(foreign)}.")
    mistyped = EditError(f"Type it as: themery edit PROJECT {kind.usage()}")
    positional = [field for field in fields(kind) if not field.kw_only]
    for field in positional:
        argument = _argument(field)
        if not typed and field.default is not MISSING:
            continue
        if not typed and not argument.is_list:
            raise mistyped
        takes_rest = field is positional[-1] and (argument.is_list or argument.noun == "text")
        count = len(typed) if takes_rest else 1
        values[field.name] = argument.parsed(*typed[:count])
        if argument.is_number and isinstance(values[field.name], str):
            raise mistyped
        typed = typed[count:]
    if typed:
        raise mistyped
    return kind(**values)
