"""Charts, the report and exports. Each name loads on first use, since Altair is slow to import."""

from importlib import import_module
from typing import Any

_HOMES = {
    "charts.base": ("Chart",),
    "charts.documents": ("document_map_chart",),
    "charts.effects": ("curves_chart", "formula_chart", "robustness_chart", "wording_chart"),
    "charts.evaluation": ("size_chart",),
    "charts.correlated": ("effects_chart", "graph_chart"),
    "charts.style": ("FigureStyle",),
    "paper.bundle": ("write_bundle",),
    "paper.methods": ("paper_methods",),
    "paper.stm": ("write_stm",),
    "paper.tables": ("paper_effects", "paper_topics"),
    "charts.topics": (
        "comparison_chart",
        "group_chart",
        "map_chart",
        "shares_chart",
        "trend_chart",
        "words_chart",
    ),
    "notebook": ("document_html",),
    "panels.pictures": ("picture_sheet",),
    "panels.time": ("drift_chart",),
    "pyldavis": ("pyldavis_arguments",),
    "report": ("write_report",),
    "charts.slants": ("slants_chart",),
    "tables": ("documents_table", "topics_table", "words_table"),
    "workbook": ("write_workbook",),
    "writing": ("write_table",),
}
__all__ = sorted(name for names in _HOMES.values() for name in names)


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
