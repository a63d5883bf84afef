"""The dynamic model's flags and fields."""

from themery.models.options import USES_A_COLUMN, Option

OPTIONS = (
    Option(
        "time",
        "COL",
        "The dates or years over which topics drift. Left out, the date column.",
        section=USES_A_COLUMN,
        label="Dates or years",
        blank="The date column",
    ),
    Option(
        "period",
        "NAME",
        "The step of the drift: month, year, '20 years', or starts: 1861,1914.",
        section=USES_A_COLUMN,
        label="Period",
        choices={name: name for name in ("day", "week", "month", "quarter", "year", "decade")},
    ),
)
