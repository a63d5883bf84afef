"""Commands whose help has no Python names for types, and that know which flags were typed."""

from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup

from themery.cli.flags import refuse_repeats, typed_flags


def _plain(parameters: list[Any]) -> list[Any]:
    """Typer would print `<bool>` beside a switch, and such as `<list[Path]>` beside an argument."""
    for parameter in parameters:
        if isinstance(parameter, TyperArgument) or parameter.is_flag:
            parameter.display_type_rich = lambda ctx: None
    return parameters


class PlainCommand(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _plain(super().get_params(ctx))

    def format_help(self, ctx: Any, formatter: Any) -> None:
        docstring: str | None = self.help
        if more_help := getattr(self.callback, "more_help", None):
            self.help = f"{docstring}\n\n{more_help()}"
        super().format_help(ctx, formatter)
        self.help = docstring

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        typed = self.make_parser(ctx).parse_args(list(args))[2]
        self._options = [each for each in typed if not isinstance(each, TyperArgument)]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        refuse_repeats(self._options)
        with typed_flags(self._options):
            return super().invoke(ctx)


class PlainGroup(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _plain(super().get_params(ctx))
