"""Pictures and captions as people really have them."""

import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

import themery
from tests.drawn import SMALL, drawn
from themery.core.errors import InputError, LimitError, SettingError
from themery.images.caption_words import caption_corpus
from themery.images.pixels import Picture

PIXELS = drawn(1)[0][0][:48]
IMAGE = Image.fromarray(PIXELS)
GREY = np.asarray(IMAGE.convert("L"))


def pixels_of(source):
    return Picture("it", source).pixels(64, 16)


def read(source, *captions, **options):
    return themery.read_pictures(source, *captions, **SMALL | {"n_visual_words": 5} | options)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "trip").mkdir()
    for name in ("10.png", "2.PNG", "trip/café.JPeG"):
        IMAGE.save(tmp_path / name)
    return tmp_path


@pytest.mark.parametrize(
    ("name", "mode", "within"),
    [
        *[(f"a.{ending}", "RGB", 0) for ending in ("png", "tif", "bmp", "ppm")],
        *[("a.jpg", "RGB", 20), ("a.webp", "RGB", 20), ("a.jpg", "CMYK", 9), ("a.gif", "P", 3)],
        *[("a.tif", "CMYK", 0), ("a.png", "P", 3), ("a.png", "RGBA", 0), ("a.tif", "LAB", 2)],
    ],
)
def test_formats_and_modes_give_the_same_colours(tmp_path, name, mode, within):
    (IMAGE.quantize() if mode == "P" else IMAGE.convert(mode)).save(tmp_path / name)
    assert np.abs(pixels_of(tmp_path / name) - PIXELS.astype(int)).mean() <= within


@pytest.mark.parametrize("ending", ["png", "tif", "pgm"])
def test_sixteen_bits_are_scaled_and_not_clipped(tmp_path, ending):
    Image.fromarray(GREY.astype(np.uint16) * 257).save(tmp_path / f"a.{ending}")
    assert_array_equal(pixels_of(tmp_path / f"a.{ending}")[..., 1], GREY)


def test_arrays_of_any_type_and_range():
    for values in (GREY, GREY[..., None], GREY / 255, GREY.astype(int), GREY * np.uint16(257)):
        assert_array_equal(pixels_of(values)[..., 0], GREY)
    assert set(np.unique(pixels_of(GREY > 200))) == {0, 255}
    half = Picture("it", np.full((16, 16), 8.0)).pixels(16, 16, white=16)
    assert set(np.unique(half)) == {128}
    for wrong in (GREY - 300.0, np.full((9, 9), np.nan), np.zeros((3, 9, 9)), np.zeros((0, 4))):
        with pytest.raises(InputError, match="Picture 1 has"):
            read([GREY, wrong])


@pytest.mark.parametrize(("name", "mode"), [("a.png", "RGBA"), ("a.png", "LA"), ("a.gif", "RGBA")])
def test_what_is_transparent_is_white(tmp_path, name, mode):
    Image.new(mode, (30, 30)).save(tmp_path / name)
    assert pixels_of(tmp_path / name).min() == 255


@pytest.mark.parametrize("ending", ["jpg", "png", "tif", "webp"])
def test_exif_turns_the_picture_and_is_not_kept(tmp_path, ending):
    path, exif = tmp_path / f"a.{ending}", Image.Exif()
    for orientation in range(1, 9):
        exif.update({274: orientation, 270: "a private remark"})
        IMAGE.save(path, exif=exif)
        with Image.open(path) as image:
            assert_array_equal(pixels_of(path), ImageOps.exif_transpose(image))
    thumbnail = read([path]).documents.pictures[0]
    assert b"private" not in thumbnail and b"Exif" not in thumbnail
    assert Image.open(io.BytesIO(thumbnail)).size == (48, 64)


def test_tiny_thin_and_large_pictures_all_have_patches():
    sizes = [(1, 1), (3000, 1), (2, 900), (2000, 1500)]
    assert read([IMAGE.resize(size) for size in sizes]).lengths.tolist() == [49, 7, 7, 35]


def png_claiming(width, height):
    file = io.BytesIO()
    IMAGE.save(file, "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + file.getvalue()[24:29]
    return (
        file.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header)) + file.getvalue()[33:]
    )


@pytest.mark.parametrize("side", [13_000, 100_000])
def test_an_enormous_picture_is_refused_by_its_header(folder, side):
    (folder / "huge.png").write_bytes(png_claiming(side, side))
    with pytest.raises(LimitError, match=r"'huge.png' is past the limit of 150,000,000 pixels"):
        read(folder)


def test_broken_pictures_go_in_the_ledger_unless_they_were_listed(folder):
    whole = read(folder)
    (folder / "1-cut.png").write_bytes((folder / "10.png").read_bytes()[:900])
    assert read(folder).ids.to_list() == whole.ids.to_list()
    (folder / "empty.jpg").touch()
    corpus = read(folder)
    assert corpus.words.tolist() == whole.words.tolist()
    left_out = corpus.sources.filter(status="left out", documents=0)
    assert left_out["source"].to_list() == ["1-cut.png", "empty.jpg"]
    assert left_out["reason"].str.contains("damaged").all()
    with pytest.raises(InputError, match=r"cut.png' is damaged or incomplete"):
        read([folder / "10.png", folder / "1-cut.png"])


def test_a_folder_in_natural_order_with_what_was_left_out(folder):
    for name in ("phone.HEIC", "._2.PNG", "Thumbs.db"):
        (folder / name).write_bytes(b"\0")
    corpus = read(folder)
    assert corpus.ids.to_list() == ["2.PNG", "10.png", "trip/café.JPeG"]
    assert corpus.metadata["folder"].to_list() == [None, None, "trip"]
    assert "1 file of other kinds" in corpus.notes[1] and "HEIC pictures as JPEG" in corpus.notes[1]
    with pytest.raises(InputError, match="ImageTopics"):
        themery.read(folder)


TEXTS = ["a red kite", "", "two dogs"]


@pytest.mark.parametrize(
    "files",
    [
        {"2.TXT": "a red kite\n", "trip/café.JPeG.txt": "two dogs"},
        {"list.csv": "Photo;Caption\nTRIP\\cafe\u0301.jpeg;two dogs\n2.png;a red kite\n"},
        {"list.tsv": "name\twhat\ncafé\ttwo dogs\n2\ta red kite\ngone\ta cat\n"},
        {"captions.txt": "2.png#0\ta red kite\ncafé.jpeg#0\ttwo dogs\n"},
        {
            "a.csv": "file,caption\n2.png,a red kite\ncafé,two dogs\n",
            "places.csv": "file,city\n2.png,Paris\n",
            "expenses.csv": "quantity,description\n2,lunch\n3,taxi\n",
            "earlier.csv": "id,topic,tokens,topic_0,caption\n10.png,0,9,1.0,sea\n",
        },
        {"captions.txt": "image,caption\nC:/old/2.png,a red kite\ncafé.jpeg,two dogs\n"},
        {
            "metadata.jsonl": '{"file_name": "2.PNG", "text": "a red kite"}',
            "trip/café.txt": "two dogs",
        },
    ],
)
def test_captions_beside_the_pictures(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    corpus = read(folder)
    assert corpus.documents.texts.to_list() == TEXTS
    assert list(caption_corpus(corpus)) == [["red", "kite"], [], ["two", "dogs"]]


def test_captions_given_in_python(folder):
    by_name = {"2.PNG": TEXTS[0], "café": TEXTS[2]}
    frame = pl.DataFrame({"file": list(by_name), "caption": list(by_name.values())})
    in_pandas = pd.DataFrame(frame.to_dict(as_series=False))
    for captions in (by_name, frame, in_pandas, [TEXTS[0], None, TEXTS[2]]):
        assert read(folder, captions).documents.texts.to_list() == TEXTS
    tags = caption_corpus(read(folder, [["Golden retriever", "a"], [], [7]]))
    assert list(tags) == [["golden retriever", "a"], [], ["7"]]
    with pytest.raises(InputError, match="3 pictures, but 2 captions"):
        read(folder, TEXTS[:2])
    with pytest.raises(InputError, match="no such pictures"):
        read(folder, {"cat.png": "a cat"})


def test_a_table_brings_several_captions_and_typed_metadata(folder):
    rows = "2.png,kite,14/03/2020,5\n2.png,sky,14/03/2020,5\n10.png,sea,15/03/2021,7\n"
    (folder / "a.csv").write_text("file,caption,taken,stars\n" + rows)
    corpus = read(folder, date="taken")
    assert corpus.documents.texts.to_list() == ["kite\nsky", "sea", ""]
    assert corpus.metadata["taken"].dt.year().to_list() == [2020, 2021, None]
    assert corpus.metadata["stars"].to_list() == [5, 7, None]
    assert caption_corpus(read(folder, text="none")) is None


def test_numbers_that_lost_their_zeros_still_name_pictures(tmp_path):
    for name in ("000.png", "007.png"):
        IMAGE.save(tmp_path / name)
    (tmp_path / "a.csv").write_text("picture,caption\n7,kite\n0,sea\n")
    assert read(tmp_path).documents.texts.to_list() == ["sea", "kite"]


def test_what_is_ambiguous_is_asked(folder):
    (folder / "a.csv").write_text("file,place,who\n2.png,Paris,Ann\n")
    with pytest.raises(InputError, match="'place', 'who'.*text="):  # noqa: RUF043
        read(folder)
    IMAGE.save(folder / "trip" / "2.jpg")
    (folder / "a.csv").write_text("file,caption\n2,kite\n")
    with pytest.raises(InputError, match="'2' could each be several pictures"):
        read(folder)


@pytest.mark.parametrize(
    "options", [{"patch_size": 10}, {"patch_size": 128}, {"n_visual_words": 0}, {"split": 5}]
)
def test_senseless_settings_are_refused(options):
    with pytest.raises(SettingError, match=next(iter(options))):
        read([PIXELS], **options)


def test_a_missing_extra_gives_the_install_command(folder):
    code = "import sys; sys.modules['PIL'] = None; from themery.cli import main; main()"
    command = [sys.executable, "-c", code, "fit", ".", "--model", "images"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode and 'pip install ".[images]"' in done.stderr
    assert "Traceback" not in done.stderr
