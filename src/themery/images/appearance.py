"""What visual words look like, and whether two recipes have the same ones."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from themery.core.model import TopicModel


def same_codebook(first: dict[str, Any], second: dict[str, Any]) -> bool:
    """Whether two recipes give pictures the same visual words."""
    ours, theirs = first.get("pictures", {}), second.get("pictures", {})
    names = ("picture_size", "patch_size", "colour_mean", "colour_scale", "centres")
    return all(ours.get(name) == theirs.get(name) for name in names)


def patches_along(pixels: int, patch_size: int) -> int:
    """The patches that fit along a side, each overlapping the last by half."""
    return max((pixels - patch_size) // (patch_size // 2) + 1, 0)


def patch_of(model: "TopicModel", word: str) -> str:
    """A visual word's picture, as a `data:` address; empty if it is withheld."""
    patch = model.recipe["pictures"]["patches"][model.vocabulary.ids(word)[0]]
    return f"data:image/png;base64,{patch}" if patch else ""
