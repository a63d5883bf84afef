import json
from datetime import datetime

import pytest

from tests.reading.formats import exports
from tests.reading.formats.exports import TEXTS
from tests.reading.samples import texts, zipped
from themery.core.errors import InputError
from themery.reading import read_input


def column(reading, name):
    return reading.documents.metadata[name].to_list()


@pytest.mark.parametrize(
    "stamp",
    [
        "{day:02}/02/2024, 21:05 - ",
        "2/{day}/24, 9:05\u202fPM - ",
        "[{day:02}.02.24, 21:05:00] ",
        "{day}/2/24, 9:05 p. m. - ",
        "{day:02}-02-2024 21:05 - ",
        "{day}.2.2024 klo 21.05 - ",
        "[2024/2/{day} 下午9:05:00] ",
        "2024. 2. {day}. 오후 9:05 - ",
        "\u200e[2024-02-{day:02}, 9:05:00 p.m.] ",
    ],
)
def test_whatsapp_in_its_locales(saved, stamp):
    said = ["Ana: One\nand two: three", "Bo joined", "Bo: <Medien ausgeschlossen>", "Bo: Four"]
    lines = [stamp.format(day=day) + words for day, words in enumerate(said, 3)]
    reading = read_input(saved("\n".join(lines), "chat.txt"))
    assert texts(reading) == ["One\nand two: three", "", "Four"]
    assert column(reading, "sender") == ["Ana", "Bo", "Bo"]
    assert column(reading, "date")[0] == datetime(2024, 2, 3, 21, 5)


def test_a_slack_export_has_names_channels_and_no_notices(saved):
    joined = {"type": "message", "subtype": "channel_join", "ts": "1705136400.000001", "text": "x"}
    linked = {"type": "message", "user": "U1", "ts": "1705136401.000001"}
    linked["text"] = "<@U0> fish &amp; <https://example.org|chips> :tada:"
    files = {
        "users.json": json.dumps([{"id": "U0", "name": "ana"}, {"id": "U1", "real_name": "Bo"}]),
        "channels.json": json.dumps([{"name": "food", "purpose": "Talk of the day's food"}]),
        "food/2024-01-13.json": json.dumps([joined, linked]),
        "town/2024-01-13.json": exports.slack(TEXTS[:1]),
    }
    reading = read_input(saved(zipped(files), "slack.zip"))
    assert texts(reading) == ["fish & chips", TEXTS[0]]
    assert column(reading, "sender") == ["Bo", "ana"]
    assert column(reading, "channel") == ["food", "town"]


def test_telegrams_pages(saved):
    message = (
        '<div class="message default"><div class="body">'
        '<div class="date" title="03.02.2024 21:05:00 UTC+01:00"></div>{}'
        '<div class="text">{}</div></div></div>'
    )
    page = '<!DOCTYPE html><div class="page_body chat_page">'
    page += message.format('<div class="from_name">Ana</div>', "One") + message.format("", "Two")
    reading = read_input(saved(page, "messages.html"))
    assert texts(reading) == ["One", "Two"] and column(reading, "sender") == ["Ana", "Ana"]
    assert column(reading, "date")[0] == datetime(2024, 2, 3, 21, 5)


def cues(lines):
    timing = "{0}\n00:{0:02}:00,000 --> 00:{0:02}:02,000\n{1}\n\n"
    return "".join(timing.format(*cue) for cue in enumerate(lines))


def test_cues_are_joined_into_turns(saved):
    lines = ["Ana: The ferry", "Ana: <i>left late.</i>", "Bo: Why?", "Tell me."]
    reading = read_input(saved(cues(lines), "a.srt"))
    assert texts(reading) == ["The ferry left late.", "Why? Tell me."]
    assert column(reading, "seconds") == [0, 120]


def test_cues_without_speakers_are_joined_into_passages(saved):
    passages = texts(read_input(saved(cues(TEXTS * 5), "a.srt")))
    assert len(passages) == 3 and " ".join(passages) == " ".join(TEXTS * 5)


@pytest.mark.parametrize(
    "turn", ["[00:0{n}:00] {name}: {text}", "{name}  0{n}:00\n{text}", "{name} (0{n}:00):\n{text}"]
)
def test_a_transcript_in_word(saved, turn):
    turns = [turn.format(n=n, name=name, text=text) for n, _, name, text in exports.entries(TEXTS)]
    path = saved(exports.word_paragraphs(turns), "a.docx")
    reading = read_input(path)
    assert texts(reading) == TEXTS and column(reading, "speaker") == exports.NAMES * 4
    assert column(reading, "seconds")[1] == 60
    assert len(read_input(path, format="docx").documents) == 1


def test_one_dialogue_among_other_texts_is_not_cut_into_turns(saved, tmp_path):
    saved(exports.WRITERS["transcript"][1](TEXTS), "talk.txt")
    saved("About the talk.", "notes.txt")
    assert len(read_input(tmp_path).documents) == 9
    for number, text in enumerate(TEXTS):
        saved(text, f"{number}.txt")
    assert len(read_input(tmp_path).documents) == 10


def test_records_by_id_inside_a_wrapper(saved):
    posts = {f"p{n}": {"full_text": text, "media": [{"type": "x"}]} for n, text in enumerate(TEXTS)}
    reading = read_input(saved(json.dumps({"data": {"posts": posts}, "version": 2}), "a.json"))
    assert texts(reading) == TEXTS and reading.documents.ids[0] == "p0"


@pytest.mark.parametrize("tag", ["{}-字段: ", "{{{}}}: "])
def test_records_that_lack_some_fields_are_no_transcript(saved, tag):
    lines = [
        tag.format(name) + text
        for number, text in enumerate(TEXTS)
        for name in ["Kind", "Heading", "Writer", "Gist", "Place"]
        if name != "Writer" or number % 2
    ]
    with pytest.raises(InputError, match="records with tagged fields"):
        read_input(saved("\n".join(lines), "records.txt"))


def test_a_speaker_is_the_same_with_no_break_spaces(saved):
    cues = [f"{n}\n00:00:0{n},000 --> 00:00:09,000\n{'AB'[n % 2]} Lind: Yes.\n" for n in range(6)]
    reading = read_input(saved("\n".join(cues).replace("A Lind: ", "A\xa0Lind:\xa0", 1), "a.srt"))
    assert column(reading, "speaker") == ["A Lind", "B Lind"] * 3


def test_a_chat_keeps_a_message_that_a_spreadsheet_quoted_and_names_undated_lines(saved):
    lines = [f"13/01/2024, 09:0{n} - Ana: Yes." for n in range(4)]
    lines[2] = '13/01/2024," 09:02 - Bo: She said ""no""."'
    reading = read_input(saved("\n".join(["and then, it left", *lines]), "chat.txt"))
    assert texts(reading) == ["Yes.", "Yes.", 'She said "no".', "Yes."]
    assert reading.documents.ledger["status"][0] == "partly read"
