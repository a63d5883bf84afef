import random
from contextlib import suppress

import pytest

from tests.reading.formats.exports import NAMES, TEXTS, WRITERS
from tests.reading.samples import noted, texts
from themery.core.errors import InputError, ThemeryError
from themery.reading import read_input


@pytest.mark.parametrize("name", WRITERS)
def test_each_unit_is_a_document_with_its_writer_and_date(saved, name):
    suffix, write = WRITERS[name]
    reading = read_input(saved(write(TEXTS), f"a{suffix}"))
    assert texts(reading) == TEXTS and f"as {name}: 8 " in noted(reading)
    columns = reading.documents.metadata
    (writers,) = {"sender", "speaker", "author", "authors"}.intersection(columns.columns)
    assert columns[writers][0] in (NAMES[0], "an@example.org", "U0")
    if name not in ("subtitles", "transcript"):
        assert columns[reading.documents.columns["date"][0]][0].year == 2024


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "epub"])
def test_a_format_is_known_by_its_content_as_windows_saves_it(saved, name):
    content = "\ufeff" + WRITERS[name][1](TEXTS).replace("\n", "\r\n")
    assert texts(read_input(saved(content, "export.txt"))) == TEXTS


def test_a_folder_of_several_formats(saved, tmp_path):
    for name in ("mbox", "ris", "whatsapp"):
        saved(WRITERS[name][1](TEXTS), name + WRITERS[name][0])
    reading = read_input(tmp_path)
    assert texts(reading) == 3 * TEXTS
    assert reading.documents.metadata["file"].n_unique() == 3


def damaged(content, rng):
    for _ in range(rng.randint(1, 4)):
        start, other = rng.randrange(len(content) + 1), rng.randrange(len(content) + 1)
        scraps = [b"", b"\n", b"9" * 30, b"null", rng.randbytes(2), content[other : other + 40]]
        content = content[:start] + rng.choice(scraps) + content[start + rng.choice([0, 1, 30]) :]
    return content


@pytest.mark.parametrize("name", WRITERS)
def test_a_damaged_file_is_read_or_refused(saved, name):
    suffix, write = WRITERS[name]
    content = write(TEXTS)
    content = content if isinstance(content, bytes) else content.encode()
    rng = random.Random(0)
    for _ in range(8):
        with suppress(ThemeryError):
            path = saved(damaged(content, rng), f"a{suffix}")
            assert len(read_input(path, format=name, encoding="latin-1").documents)


@pytest.mark.parametrize(
    ("record", "kind"),
    [
        ("Title: Ferry {n}\nAuthor: Ana Ruiz\nAbstract: The ferry left late.\n\n", "tagged fields"),
        ("RT Journal Article\nT1 Ferry {n}\nYR 2024\n\n", "tagged fields"),
        ("def ferry{n}(late):\n    time = late + 1\n    return time\n\n", "code"),
        ("function ferry{n}() {{\n  leave();\n}}\n", "code"),
        ("BEGIN:VEVENT\nSUMMARY:Ferry {n}\nEND:VEVENT\n", "calendar"),
        ("[00:0{n}.00]The ferry left late\n", "subtitles"),
        ("<doc>\n<text>The ferry left at {n}</text>\n</doc>\n", "XML"),
    ],
)
def test_structure_is_not_read_by_line_unless_asked(saved, record, kind):
    path = saved("".join(record.format(n=n) for n in range(10)), "a.txt")
    with pytest.raises(InputError, match=kind):
        read_input(path)
    assert len(read_input(path, format="lines").documents) >= 10


def test_lines_with_a_few_colons_stay_lines(saved):
    lines = [f"{start}{text}" for start in ("", "", "", "Update: ", "Breaking: ") for text in TEXTS]
    assert texts(read_input(saved("\n".join(lines), "a.txt"))) == lines
