"""Reading, comparing and judging a fitted model. Each name loads on first use."""

from importlib import import_module
from typing import Any

_HOMES = {
    "selection": ("choose_k",),
    "coherence": ("c_v", "cross_lingual_npmi", "diversity", "npmi", "umass"),
    "token_topics": ("colour_document",),
    "statistics.drift": (
        "changing_words",
        "in_period",
        "period_words",
        "with_tested_changes",
        "word_history",
    ),
    "statistics.effects": ("covariate_effects",),
    "statistics.formula_effects": ("estimate_effects",),
    "documents": ("best_documents", "quote_documents"),
    "statistics.topic_graph": ("topic_correlations", "topic_graph"),
    "statistics.groups": ("groups",),
    "hierarchy": ("by_group", "set_aside_note", "shown_topics", "topic_groups"),
    "maps.documents": ("document_map",),
    "tree": ("topic_tree",),
    "likelihood": ("held_out", "left_to_right"),
    "statistics.trends": ("period_of", "smooth_trends", "trends"),
    "statistics.robust_effects": ("robustness",),
    "statistics.wording": ("wording_by_group",),
    "ranking": ("ranked_words",),
    "statistics.rising_words": ("rising_words",),
    "search": ("SearchIndex", "search_documents", "search_topics"),
    "similarity": ("compare_models", "related_topics", "similar_documents", "topic_map"),
    "statistics.slants": ("slants", "word_weights"),
    "warnings": ("topic_warnings",),
}
# Each of these modules has a function of its own name, which an import of the module would hide.
_MODULES = ("diagnostics", "mutual_information", "stability")
__all__ = sorted(name for names in (*_HOMES.values(), _MODULES) for name in names)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
