"""The correlated model's flag and field."""

from themery.models.options import USES_A_COLUMN, Option

OPTIONS = (
    Option(
        "covariate",
        "COL",
        "A column that may change the topics' shares.",
        argument="covariates",
        repeatable=True,
        section=USES_A_COLUMN,
        label="Column that may change shares",
        blank="No column",
    ),
)
