"""Pictures become a corpus: its words are visual words, and its texts are the captions."""

import base64
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import polars as pl

from themery.core.arrays import Array, offsets_of
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.errors import CorpusError, InputError, LimitError, SettingError, ThemeryError
from themery.core.memory import require_memory
from themery.core.messages import counted
from themery.core.vocabulary import Vocabulary
from themery.images.appearance import patches_along, same_codebook
from themery.images.caption_words import learn_caption_words
from themery.images.damage import without_damaged
from themery.images.visual_words import Codebook, check_sizes, learn_codebook, word_names
from themery.kernels.jit import announcing_compilation
from themery.runtime.blas import single_threaded_blas
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers
from themery.text.apply_recipe import check_size
from themery.text.languages.codes import given_languages
from themery.text.options import WordOptions
from themery.text.recipe import Recipe

if TYPE_CHECKING:
    from themery.images.pixels import Picture

Result = TypeVar("Result")

DEFAULT_VISUAL_WORDS, DEFAULT_PICTURE_SIZE, DEFAULT_PATCH_SIZE = 500, 256, 16
MAX_VISUAL_WORDS = 5000

_TABLE_OPTIONS = ("text", "id", "date", "language_column", "sheet", "encoding", "date_format")
# The pixels of the pictures that the codebook is learnt from: 400 at the usual size.
_SAMPLED_PIXELS = 400 * 256**2
_THUMBNAIL_BYTES = 12_000
_PICTURES_A_THREAD = 8
_MOST_REASONS = 10


def read_pictures(
    source: Any,
    captions: Any = None,
    *,
    n_visual_words: int = DEFAULT_VISUAL_WORDS,
    picture_size: int = DEFAULT_PICTURE_SIZE,
    patch_size: int = DEFAULT_PATCH_SIZE,
    random_state: int = 0,
    n_jobs: int | None = None,
    monitor: Monitor | None = None,
    **options: Any,
) -> Corpus:
    """Read pictures, and cut them into visual words that are learnt from them.

    Args:
        source: A folder; a list of paths, arrays or Pillow images; or a dict of those by name.
        captions: A string or a list of tags for each picture, or None where it has none; a dict
            of those by name; or a table with a column of file names. Left out, they come from a
            table in the folder, and from text files that have the pictures' names.
        n_visual_words: The kinds of patch to tell apart.
        picture_size: Each picture's long side is scaled to this many pixels.
        patch_size: The side of a patch, in those pixels. Patches overlap by half.
        options: Those of `themery.read`, for the table and for the captions' words.
    """
    numbers = {"n_visual_words": n_visual_words, "picture_size": picture_size}
    for name, value in (numbers | {"patch_size": patch_size, "random_state": random_state}).items():
        if not isinstance(value, Integral) or value < (name != "random_state"):
            raise SettingError(f"{name} must be a positive whole number, not {value!r}.")
    if n_visual_words > MAX_VISUAL_WORDS:
        raise LimitError(f"There can be at most {MAX_VISUAL_WORDS:,} visual words.")
    sizes = int(picture_size), int(patch_size)
    check_sizes(*sizes)
    reading = {n: options.pop(n) for n in (*_TABLE_OPTIONS, "format", "language") if n in options}
    WordOptions.check(**options)
    pictures, documents, tagged, notes = _found(source, captions, {}, reading)
    from themery.images.pixels import encoded

    monitor = monitor or Monitor()

    def build(pictures: list["Picture"], documents: Documents, notes: tuple[str, ...]) -> Corpus:
        with _reading(pictures, *sizes, n_jobs, monitor) as workers:
            caption_words = learn_caption_words(documents, tagged, options)
            white = max(picture.peak() for picture in pictures)
            order = np.random.default_rng(random_state).permutation(len(pictures))
            rows = np.sort(order[: min(_SAMPLED_PIXELS // sizes[0] ** 2, 10_000)]).tolist()
            sample = _each(
                lambda row: pictures[row].pixels(*sizes, white), rows, "Reading", workers, monitor
            )
            codebook, patches, sources = learn_codebook(
                sample, int(n_visual_words), *sizes, int(random_state), workers, monitor
            )
            own = codebook.to_json() | {
                "n_visual_words": int(n_visual_words),
                "white": white,
                "patches": [
                    base64.b64encode(encoded(patch, "PNG", 32)).decode() for patch in patches
                ],
                "patch_sources": sources,
                "captions": caption_words,
            }
            steps = Recipe(columns=documents.columns, date_format=reading.get("date_format"))
            unpacked = dict(zip(rows, sample, strict=True))
            words, offsets, thumbnails = _cut(pictures, unpacked, own, workers, monitor)
        documents = replace(documents, pictures=thumbnails)
        recipe = steps.to_json() | {"pictures": own}
        return Corpus(word_names(codebook, patches), words, offsets, documents, None, recipe, notes)

    return without_damaged(build, pictures, documents, notes, monitor)


def read_pictures_like(
    source: Any,
    recipe: dict[str, Any],
    vocabulary: Vocabulary,
    /,
    *,
    captions: Any = None,
    n_jobs: int | None = None,
    monitor: Monitor | None = None,
    **reading: Any,
) -> Corpus:
    """New pictures in the visual words of an existing recipe. Each depends on itself alone."""
    if (own := recipe.get("pictures")) is None:
        raise CorpusError("These are pictures, but the model was fitted to text.")
    if isinstance(source, Corpus):
        if not same_codebook(source.recipe, recipe):
            raise CorpusError(
                "This corpus is not in the model's visual words. Give the pictures themselves: a "
                "folder, or a list of paths or arrays."
            )
        return source.with_vocabulary(vocabulary)
    reading["date_format"] = reading.get("date_format") or recipe["date_format"]
    pictures, documents, _, notes = _found(source, captions, recipe["columns"], reading)
    sizes = own["picture_size"], own["patch_size"]
    monitor = monitor or Monitor()

    def build(pictures: list["Picture"], documents: Documents, notes: tuple[str, ...]) -> Corpus:
        with _reading(pictures, *sizes, n_jobs, monitor) as workers:
            words, offsets, thumbnails = _cut(pictures, {}, own, workers, monitor)
        documents = replace(documents, pictures=thumbnails)
        return Corpus(vocabulary, words, offsets, documents, None, recipe, notes)

    return without_damaged(build, pictures, documents, notes, monitor)


def preview_pictures(source: Any, **reading: Any) -> tuple[Documents, tuple[str, ...]]:
    """The documents and notes that reading would give. Unless one is damaged, none is unpacked."""
    pictures, documents, _, notes = _found(source, None, {}, reading)

    def checked(
        pictures: list["Picture"], documents: Documents, notes: tuple[str, ...]
    ) -> tuple[Documents, tuple[str, ...]]:
        with _reading(pictures, DEFAULT_PICTURE_SIZE, DEFAULT_PATCH_SIZE, 1, Monitor()):
            return documents, notes

    return without_damaged(checked, pictures, documents, notes, Monitor())


def with_captions(corpus: Corpus, captions: Any) -> Corpus:
    """The same pictures with other captions."""
    from themery.images.captions import given_captions

    texts, tagged = given_captions(captions, corpus.ids.cast(pl.String).to_list())
    series = pl.Series("text", texts, pl.String).fill_null("")
    documents = replace(corpus.documents, texts=series)
    own = corpus.recipe["pictures"] | {"captions": learn_caption_words(documents, tagged, {})}
    return replace(corpus, documents=documents, recipe=corpus.recipe | {"pictures": own})


def _found(
    source: Any, captions: Any, like: dict[str, list[str]], options: dict[str, Any]
) -> tuple[list["Picture"], Documents, bool, tuple[str, ...]]:
    from themery.images.captions import picture_documents
    from themery.images.sources import find_pictures
    from themery.reading.assembly import Wishes
    from themery.reading.detection import format_named
    from themery.reading.table import Options

    given = {name: value for name, value in options.items() if value is not None}
    if unknown := sorted(set(given) - {*_TABLE_OPTIONS, "format", "language"}):
        raise SettingError(f"There is no setting {unknown[0]} for reading pictures.")
    roles = {"text": "text", "id": "id", "date": "date", "language": "language_column"}
    named = {
        role: [given[name]] if isinstance(given[name], str) else list(given[name])
        for role, name in roles.items()
        if given.get(name)
    }
    format = format_named(given["format"]) if "format" in given else None
    found = find_pictures(source)
    documents, tagged, notes = picture_documents(
        found,
        captions,
        Wishes(named, like, given.get("date_format")),
        Options(format, given.get("encoding"), given.get("sheet")),
    )
    languages = given_languages(given.get("language", documents.languages), len(documents))
    return found.pictures, replace(documents, languages=languages), tagged, tuple(notes)


@contextmanager
def _reading(
    pictures: list["Picture"], size: int, patch_size: int, n_jobs: int | None, monitor: Monitor
) -> Iterator[Workers]:
    """Threads to read with, once every picture has passed the checks that are quick."""
    tokens = len(pictures) * patches_along(size, patch_size) ** 2
    check_size(tokens)
    needed = 8 * tokens + 2 * _THUMBNAIL_BYTES * len(pictures)
    require_memory(needed, "Reading these pictures", "Use a sample, or a smaller picture_size.")
    with (
        warnings.catch_warnings(),
        single_threaded_blas(),
        announcing_compilation(monitor.note),
        Workers(n_jobs) as workers,
    ):
        # Pillow warns of sizes that are within our limit, and of EXIF that nothing here needs.
        warnings.filterwarnings("ignore", module=r"PIL\.")
        _refuse_faults(pictures, monitor)
        yield workers


def _refuse_faults(pictures: list["Picture"], monitor: Monitor) -> None:
    faults: list[ThemeryError] = []
    for number, picture in enumerate(pictures):
        if number % 256 == 0:
            monitor.advance("Checking the pictures", number, len(pictures))
        try:
            picture.check()
        except (InputError, LimitError) as fault:
            faults.append(fault)
    if faults:
        reasons = " ".join(map(str, faults[:_MOST_REASONS])) + " ..." * (
            len(faults) > _MOST_REASONS
        )
        advice = "Remove or replace " + ("it." if len(faults) == 1 else "them.")
        raise type(faults[0])(f"Cannot use {counted(len(faults), 'picture')}. {reasons} {advice}")


def _each(
    work: Callable[[int], Result],
    rows: Sequence[int],
    stage: str,
    workers: Workers,
    monitor: Monitor,
) -> list[Result]:
    results: dict[int, Result] = {}
    step = _PICTURES_A_THREAD * workers.count
    for first in range(0, len(rows), step):
        monitor.advance(stage, first, len(rows))
        workers.run(lambda row: results.update({row: work(row)}), rows[first : first + step])
    return [results[row] for row in rows]


def _cut(
    pictures: list["Picture"],
    unpacked: dict[int, Array],
    own: dict[str, Any],
    workers: Workers,
    monitor: Monitor,
) -> tuple[Array, Array, pl.Series]:
    """The words and offsets of a corpus, and its thumbnails."""
    from themery.images.pixels import encoded

    codebook = Codebook.from_json(own)

    def cut(row: int) -> tuple[Array, bytes]:
        if (pixels := unpacked.get(row)) is None:
            pixels = pictures[row].pixels(codebook.picture_size, codebook.patch_size, own["white"])
        return codebook.words_of(pixels), encoded(pixels, "JPEG")

    done = _each(cut, range(len(pictures)), "Cutting pictures into patches", workers, monitor)
    words, thumbnails = zip(*done, strict=True)
    offsets = offsets_of(np.array(list(map(len, words))))
    return np.concatenate(words), offsets, pl.Series("picture", thumbnails, pl.Binary)
