"""Captions and messages that look like a format's own marks are still text."""

import pytest

from themery.reading import read_input


def texts_of(path, contents):
    path.write_text(contents, encoding="utf-8")
    return read_input(path).documents.texts.to_list()


@pytest.mark.parametrize("space", [" ", "\u00a0"])
def test_an_answer_of_digits_and_a_cue_with_a_mistyped_end_are_kept(tmp_path, space):
    contents = (
        f"WEBVTT\n\n00:01.000 --> 00:02.000\n<v{space}Ana>When did you move here?\n\n"
        f"00:03.000 --> 00:04.000\n<v{space}Bo>1987\n\n"
        f"00:05.000 --> 00.00:06.000\n<v{space}Ana>And why?\n"
    )
    assert texts_of(tmp_path / "a.vtt", contents) == ["When did you move here?", "1987", "And why?"]


def test_a_cue_s_number_is_no_text_even_with_no_blank_line_above(tmp_path):
    contents = (
        "1\n00:00:01,000 --> 00:00:02,000\nIt was in\n1987\n"
        "2\n00:00:03,000 --> 00:00:04,000\nthat we came.\n"
    )
    assert texts_of(tmp_path / "a.srt", contents) == ["It was in 1987 that we came."]


def test_a_message_with_a_space_before_its_comma_is_kept(tmp_path):
    stamps = ["13/01/2024 , 09:00", *(f"13/01/2024, 09:0{minute}" for minute in range(1, 8))]
    contents = "".join(f"{stamp} - Ana: Message {at} of today\n" for at, stamp in enumerate(stamps))
    assert len(texts_of(tmp_path / "chat.txt", contents)) == 8
