"""Any picture becomes upright 8-bit colour, at one size."""

import io
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from themery.core.arrays import Array
from themery.core.errors import InputError, MissingExtraError, ThemeryError
from themery.reading.limits import Limit
from themery.reading.streams import file_errors

try:
    from PIL import ExifTags, Image, UnidentifiedImageError
except ImportError:
    raise MissingExtraError.of("Reading pictures", "images") from None

PIXELS = Limit(150_000_000, "pixels")
THUMBNAIL_SIZE = 256

# Pillow knows many more, and runs an outside program for some.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "PPM")
_TURNS = dict(zip(range(2, 9), map(Image.Transpose, (0, 3, 1, 5, 4, 6, 2)), strict=True))
# Larger pictures are unpacked one at a time, so that many threads need no more memory than one.
_LARGE = 25_000_000
_one_large_picture = threading.Lock()


@dataclass(frozen=True, eq=False)
class Picture:
    """`name` is for messages. `source` is a path, an array or a Pillow image."""

    name: str
    source: Any
    in_folder: bool = False

    def check(self) -> None:
        """Refuse what can be refused without unpacking it."""
        if isinstance(self.source, np.ndarray):
            self._checked_array()
        else:
            with self._opened():
                pass

    def peak(self) -> float:
        """The greatest value of an array whose type does not say what white is; else 0."""
        is_array = isinstance(self.source, np.ndarray)
        return float(self.source.max()) if is_array and not _white_of_type(self.source) else 0

    def pixels(self, size: int, least: int, white: float = 0) -> Array:
        """Rows by columns by RGB. The long side is `size`, and the short one at least `least`.

        `white` is the `peak` of the pictures that a model was fitted to.
        """
        if isinstance(self.source, np.ndarray):
            image = Image.fromarray(_bytes(self._checked_array(), white))
            return np.asarray(_scaled(image, size, least))
        with self._opened() as image:
            if isinstance(self.source, Path):  # A JPEG can be unpacked at a fraction of its size.
                image.draft(None, _fitted(image.size, size, least))
            with _one_large_picture if image.width * image.height > _LARGE else nullcontext():
                image.load()
                scaled = _scaled(image, size, least)
            turn = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
            return np.asarray(scaled if turn is None else scaled.transpose(turn))

    @contextmanager
    def _opened(self) -> Iterator[Image.Image]:
        with ExitStack() as stack:
            if isinstance(self.source, Path):
                with file_errors(self.name):
                    file = stack.enter_context(self.source.open("rb"))
            try:
                is_open = isinstance(self.source, Image.Image)
                image = self.source if is_open else Image.open(file, formats=_known_formats())
                PIXELS.check(image.width * image.height, self.name)
                yield image
            except (ThemeryError, MemoryError):
                raise
            except Image.DecompressionBombError:
                raise PIXELS.error(self.name) from None
            except UnidentifiedImageError:
                raise InputError(f"{self.name} is damaged, or is not a picture.") from None
            except Exception as error:  # Each decoder fails in ways of its own.
                raise InputError(f"{self.name} is damaged or incomplete ({error}).") from None

    def _checked_array(self) -> Array:
        values: Array = self.source
        if values.ndim == 3 and values.shape[2] == 1:
            values = values[:, :, 0]
        is_shaped = values.ndim == 2 or (values.ndim == 3 and values.shape[2] <= 4)
        if not (is_shaped and values.size and values.dtype.kind in "biuf"):
            raise InputError(
                f"{self.name} has the shape {values.shape} and the type {values.dtype}. A picture "
                "is numbers in rows and columns, with up to 4 channels as the last axis."
            )
        PIXELS.check(values.shape[0] * values.shape[1], self.name)
        if values.dtype.kind in "if" and not 0 <= values.min() <= values.max() < np.inf:
            raise InputError(f"{self.name} has negative, NaN or infinite values. Black is 0.")
        return values


def is_image(value: Any) -> bool:
    return isinstance(value, Image.Image)


def _known_formats() -> list[str]:
    Image.init()
    return [name for name in _FORMATS if name in Image.OPEN]


def _white_of_type(values: Array) -> int:
    return {"b1": 1, "u1": 255, "u2": 65535}.get(values.dtype.str[1:], 0)


def _bytes(values: Array, usual_peak: float = 0) -> Array:
    """Values from 0 to 255, whatever stood for white."""
    if values.dtype == np.uint8:
        return values
    white: float = _white_of_type(values)
    if not white:
        peak = float(values.max())
        peak = usual_peak if 1 < peak <= 1.5 * usual_peak else peak
        white = 255 if 128 <= peak <= 255 else max(peak, 1)
    return np.asarray(np.minimum(values * np.float32(255 / white) + 0.5, 255), np.uint8)


def _fitted(shape: tuple[int, int], size: int, least: int) -> tuple[int, int]:
    width, height = (max(round(side * size / max(shape)), least) for side in shape)
    return width, height


def _scaled(image: Image.Image, size: int, least: int) -> Image.Image:
    if image.mode[0] in "IF":  # Pillow would clip these at 255.
        values = np.nan_to_num(np.asarray(image), posinf=0, neginf=0)
        if image.format == "PPM" and image.mode == "I":
            values = values.astype(np.uint16)
        image = Image.fromarray(_bytes(values - min(values.min(), 0)))
    if image.has_transparency_data:
        image = image.convert("RGBA")
    elif image.mode not in ("RGB", "L"):
        image = image.convert("RGB")
    shape = _fitted(image.size, size, least)
    if image.size != shape:
        image = image.resize(shape, Image.Resampling.BILINEAR, reducing_gap=2)
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", shape, "white"), image)
    return image if image.mode == "RGB" else image.convert("RGB")


def encoded(pixels: Array, format: str, longest: int = THUMBNAIL_SIZE) -> bytes:
    """A small file made from the pixels alone, so with no EXIF, place or comment."""
    image, file = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((longest, longest))
    image.save(file, format, quality=70)
    return file.getvalue()
