"""The dynamic model's flags and fields."""

from themery.models.options import USES_A_COLUMN, Option

OPTIONS = (
    Option(
        "time",
        "COL",
        "The column of dates or years over which the topics change. By default, the date column.",
        section=USES_A_COLUMN,
        label="Dates or years",
        blank="The date column",
    ),
    Option(
        "period",
        "NAME",
        "The length of a period, such as month, year or '20 years'; or the periods' starts, such "
        "as 1861,1914.",
        section=USES_A_COLUMN,
        label="Period",
        choices={name: name for name in ("day", "week", "month", "quarter", "year", "decade")},
    ),
)
