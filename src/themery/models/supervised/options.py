"""The flags and fields of the models that predict a column."""

from themery.models.options import USES_A_COLUMN, Option

OPTIONS = (
    Option(
        "response",
        "COL",
        "The number or class to predict.",
        section=USES_A_COLUMN,
        label="Column to predict",
        blank="Choose…",
    ),
    Option(
        "response_type",
        "NAME",
        "number or class. Left out, what the column's values suggest.",
        section=USES_A_COLUMN,
        label="It holds",
        choices={"number": "Numbers", "class": "Classes"},
    ),
    Option(
        "unit",
        "COL",
        "The column, such as the author, whose documents go together; or none.",
        section=USES_A_COLUMN,
        label="Column whose documents go together",
        choices={"none": "No column"},
    ),
)
