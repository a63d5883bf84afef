"""Reading a formula such as `bloc * s(year)`. It is only parsed: nothing in it is ever run."""

import ast
import re
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from themery.core.errors import LimitError, SettingError

MOST_COLUMNS = 20
MOST_IN_A_TERM = 3
_MOST_CHARACTERS = 2_000

_FORMS = {"s": "spline", "bs": "spline", "log": "log"}
_FORMS |= dict.fromkeys(("C", "factor", "relevel"), "category")
_SETTING = {"spline": "df", "category": "ref"}
_GRAMMAR = (
    "Join columns with + or, to let one's effect depend on another, with *. Write s(year) or "
    "s(year, df=5) for a curve, C(party, ref='Green') for groups compared with one of them, "
    "log(size) for a logarithm, and `backticks` around a name with spaces."
)


@dataclass(frozen=True)
class Factor:
    """One column, as a formula names it.

    Attributes:
        form: "spline", "category", "log", or "" to take the column as it is.
        df: How many terms a spline has, if the formula says.
        reference: The level that the others are compared with, if the formula says.
    """

    column: str
    form: str = ""
    df: int | None = None
    reference: str | None = None

    def __str__(self) -> str:
        name = self.column if self.column.isidentifier() else f"`{self.column}`"
        if self.form == "spline":
            return f"s({name})" if self.df is None else f"s({name}, df={self.df})"
        if self.form == "category":
            return f"C({name})" if self.reference is None else f"C({name}, ref={self.reference!r})"
        return f"log({name})" if self.form == "log" else name


Term = tuple[Factor, ...]


def _unreadable(text: str) -> SettingError:
    return SettingError(f"{text!r} cannot be read as a formula. {_GRAMMAR}")


def _plain(node: ast.expr) -> Any:
    """What a name or a constant says; None for anything else."""
    if isinstance(node, ast.Call) and ast.unparse(node.func) == "Treatment":
        inner = [*node.args, *(keyword.value for keyword in node.keywords)]
        return _plain(inner[0]) if len(inner) == 1 else None
    if isinstance(node, ast.Attribute | ast.Name | ast.UnaryOp):
        return ast.unparse(node)
    return node.value if isinstance(node, ast.Constant) else None


def _called(text: str) -> Factor:
    """A factor that is written as a call, such as s(year, df=5)."""
    quoted = re.sub(r"^(\w+\()`([^`]*)`", lambda match: match[1] + repr(match[2]), text)
    try:
        call = ast.parse(quoted, mode="eval").body
    except (SyntaxError, ValueError):
        raise _unreadable(text) from None
    if not isinstance(call, ast.Call) or ast.unparse(call.func) not in _FORMS or not call.args:
        raise _unreadable(text)
    form = _FORMS[ast.unparse(call.func)]
    column, *settings = map(_plain, [*call.args, *(keyword.value for keyword in call.keywords)])
    named_rightly = all(keyword.arg == _SETTING.get(form) for keyword in call.keywords)
    if not isinstance(column, str) or not named_rightly or None in settings:
        raise _unreadable(text)
    if not settings:
        return Factor(column, form)
    if len(settings) > 1 or form not in _SETTING:
        raise _unreadable(text)
    if form == "category":
        return Factor(column, form, reference=str(settings[0]))
    if type(settings[0]) is not int or settings[0] < 2:
        raise SettingError(f"In {text}, df must be a whole number of at least 2.")
    return Factor(column, form, df=settings[0])


def _check_size(formula: str) -> None:
    """Each * doubles the terms, so a short formula could take for ever to expand."""
    bare = re.sub(r"`[^`]*`|'[^']*'|\"[^\"]*\"", "x", formula)
    powers = [int(power) for power in re.findall(r"(?:\*\*|\^)[\s(]*(\d{1,9})", bare)]
    too_high = len(powers) > 1 or any(power > MOST_IN_A_TERM for power in powers)
    if len(formula) > _MOST_CHARACTERS or len(re.findall("[*:/]", bare)) > 12 or too_high:
        raise LimitError("That formula has too many terms. Use fewer columns and interactions.")


def parse_formula(formula: str) -> list[Term]:
    """The terms of a formula, with single columns first. An interaction brings its parts with it.

    Args:
        formula: The right side of a formula as R writes it, with or without the `~`.

    Returns:
        Each term's factors. The intercept is always there, and is not listed.

    Example:
        >>> [":".join(map(str, term)) for term in parse_formula("~ bloc * s(year)")]
        ['bloc', 's(year)', 'bloc:s(year)']
    """
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    _check_size(formula)
    parser = DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.NONE)
    try:
        parsed = parser.get_terms(formula).root
    except (FormulaicError, SyntaxError, ValueError, RecursionError):
        raise _unreadable(formula) from None
    terms: dict[frozenset[Factor], Term] = {}
    for each in parsed:
        written = [(part.eval_method.value, part.expr) for part in each.factors]
        factors = [
            Factor(text) if kind == "lookup" else _called(text)
            for kind, text in written
            if text != "1" or kind != "literal"
        ]
        if len(factors) > MOST_IN_A_TERM:
            raise LimitError(f"An interaction can join at most {MOST_IN_A_TERM} columns.")
        for size in range(1, len(factors) + 1):
            for term in combinations(factors, size):
                terms.setdefault(frozenset(term), term)
    if not terms:
        raise SettingError(f"The formula names no column. {_GRAMMAR}")
    if sum(len(term) == 1 for term in terms) > MOST_COLUMNS:
        raise LimitError(f"A formula can name at most {MOST_COLUMNS} columns.")
    return sorted(terms.values(), key=len)
