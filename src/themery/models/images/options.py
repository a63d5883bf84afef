"""The picture model's flags."""

from functools import partial

from themery.models.options import Option

_size = partial(Option, type=int, minimum=1, section="Pictures")

OPTIONS = (
    _size("visual_words", "N", "The kinds of patch to tell apart.", argument="n_visual_words"),
    _size("picture_size", "N", "The long side, in pixels, to scale to."),
    _size("patch_size", "N", "The side of a patch, in pixels."),
)
