"""The flags and fields of the models that predict a column."""

from themery.models.options import USES_A_COLUMN, Option

OPTIONS = (
    Option(
        "response",
        "COL",
        "The column to predict, such as a rating or a party.",
        section=USES_A_COLUMN,
        label="Column to predict",
        blank="Choose…",
    ),
    Option(
        "response_type",
        "NAME",
        "Whether that column holds a number or a class. By default its values decide.",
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
