"""Survey exports: rows under the header, R's blanks, and several open questions."""

import pytest

from tests.reading.samples import delimited, noted, texts, workbook
from tests.reading.test_feed import everything, feed_of
from themery.core.errors import InputError, SettingError
from themery.reading import read_input
from themery.reading.feed import TEXT

LIKED = [f"We liked the view from room {n} very much" for n in range(12)]
BETTER = [f"The breakfast on day {n} could have been a good deal warmer" for n in range(12)]
BODY = [[f"10{n}", f"2024-03-{n + 10} 09:30:00", str(n % 5), BETTER[n]] for n in range(12)]
WORDING = ["ResponseID", "StartDate", "Rate your stay from 1 to 5", "Tell us what to do better."]
CODES = ["ResponseID", "StartDate", "Q1", "Q2"]
HEADINGS = {
    "qualtrics": [CODES, WORDING, [f'{{"ImportId":"{name}"}}' for name in CODES]],
    "qualtrics of 2016": [CODES, WORDING, [f"{{'ImportId': '{name}'}}" for name in CODES]],
    "qualtrics of 2012": [["V1", "V8", "Q1", "Q2"], WORDING],
    "a title too": [["Guest survey"], [], ["V1", "V8", "Q1", "Q2"], WORDING],
    "units": [CODES, ["number", "yyyy-mm-dd", "stars", "free text"]],
}


@pytest.mark.parametrize("kind", HEADINGS)
def test_rows_that_describe_the_columns_are_no_documents(saved, kind):
    rows = HEADINGS[kind] + BODY
    for path in saved(delimited(rows)), saved(workbook(Data=rows), "survey.xlsx"):
        documents = read_input(path).documents
        assert documents.texts.to_list() == BETTER
        assert documents.columns == {"text": ["Q2"], "id": ["ResponseID"], "date": ["StartDate"]}
        assert documents.origins["row"][0] == len(HEADINGS[kind]) + 1
    with feed_of(saved(delimited(rows))) as feed:
        assert everything(feed)[TEXT].to_list() == BETTER


@pytest.mark.parametrize("first", [["99", "unknown", "3"], ["99", "n/a", "NA"], ["", "", ""]])
def test_a_respondent_with_odd_answers_is_still_a_document(saved, first):
    rows = [CODES, [*first, "Why was the pool closed all week"], *BODY]
    assert len(read_input(saved(delimited(rows)), id="none").documents) == 13


@pytest.mark.parametrize("mark", ["Open-Ended Response", "Respuesta abierta"])
def test_survey_monkey_columns_are_named_by_question_and_choice(saved, mark):
    rows = [["Respondent ID", "Which did you use?", "", "What could be better?"]]
    rows += [["", "Pool", "Bar", mark], *([f"1{n}", "Pool", "", BETTER[n]] for n in range(12))]
    documents = read_input(saved(delimited(rows))).documents
    assert documents.texts.to_list() == BETTER
    assert documents.columns["text"] == ["What could be better?"]
    assert documents.metadata.columns[1:] == [f"Which did you use? - {c}" for c in ("Pool", "Bar")]


def test_only_a_bare_na_is_blank_in_a_file_from_r(saved):
    content = '"","country","text"\n"1","NA","NA"\n"2",NA,NA\n"3","NA","NA"\n"4","ZA","a\nb"\n'
    documents = read_input(saved(content)).documents
    assert documents.texts.to_list() == ["NA", "", "NA", "a\nb"]
    assert documents.metadata["country"].to_list() == ["NA", None, "NA", "ZA"]


def test_where_nothing_is_quoted_na_is_a_blank_text_but_may_be_a_country(saved):
    documents = read_input(saved("country,text\nNA,NA\nZA,NA\nNA,a b\n")).documents
    assert documents.texts.to_list() == ["", "", "a b"]
    assert documents.metadata["country"].to_list() == ["NA", "ZA", "NA"]


@pytest.fixture
def two_questions(saved):
    rows = [["id", "age", "Q1", "Q2"], ["Who", "Your age", "What did you like?", "And dislike?"]]
    rows += [[f"{n}", "40", LIKED[n] if n % 2 else "", BETTER[n] if n else ""] for n in range(12)]
    return saved(delimited(rows))


@pytest.mark.parametrize("questions", ["all", ["q1", "q2"]])
def test_each_answer_is_a_document_with_its_question(two_questions, questions):
    documents = read_input(two_questions, questions=questions).documents
    assert len(documents) == 17
    assert documents.texts.to_list()[:3] == [LIKED[1], BETTER[1], BETTER[2]]
    assert documents.metadata.select("question", "id", "age").rows()[:3] == [
        ("What did you like?", 1, 40),
        ("And dislike?", 1, 40),
        ("And dislike?", 2, 40),
    ]
    assert documents.origins["row"].to_list()[:3] == [4, 4, 5]
    assert documents.ledger["documents"].sum() == 17


def test_a_note_names_a_row_once_however_many_answers_it_has(saved):
    rows = [["" if n in (3, 9) else "40", LIKED[n], BETTER[n]] for n in range(12)]
    path = saved(delimited([["age", "liked", "better"], *rows]))
    assert "'age' is blank in rows 5, 11." in noted(read_input(path, questions="all"))


def test_the_other_questions_are_pointed_out(two_questions):
    reading = read_input(two_questions)
    assert texts(reading)[1:] == BETTER[1:]
    assert "answers to 1 other question: 'Q1'" in noted(reading) and 'questions="all"' in noted(
        reading
    )
    with pytest.raises(SettingError, match="not both"):
        read_input(two_questions, questions="all", text="Q1")


def test_a_table_of_codes_names_and_choices_is_refused(saved):
    choices = ["I agree with it very much", "I do not agree at all"]
    rows = [[f"R{n:04}", f"Ana Lima{'s' * n}", choices[n % 2]] for n in range(20)]
    path = saved(delimited([["Respondent", "Name", "Opinion"], *rows]))
    with pytest.raises(InputError, match=r"No column .* holds text"):
        read_input(path)
    assert texts(read_input(path, text="opinion"))[:2] == choices
    with pytest.raises(InputError, match=r"No column .* holds text"):
        read_input(saved(delimited([["Respondent"], *(row[:1] for row in rows)])))


@pytest.mark.parametrize("n_above", [30, 45, 200])
@pytest.mark.parametrize("padding", [[], ["", "", ""]])
def test_a_header_past_the_limit_is_named_and_can_be_given(saved, n_above, padding):
    rows = [[f"Note {n} about this export", *padding] for n in range(n_above)] + [CODES, *BODY]
    for path in saved(delimited(rows)), saved(workbook(Data=rows), "survey.xlsx"):
        with pytest.raises(InputError, match=f"row {n_above + 1}"):
            read_input(path)
        reading = read_input(path, header_row=n_above + 1)
        assert texts(reading) == BETTER
        assert reading.documents.origins["row"][0] == n_above + 2


def test_the_user_has_the_last_word_on_the_header(saved):
    path = saved("name,text\nAna,a b\n\nBo,c d\n")
    assert texts(read_input(path, header_row=0, text="column 2")) == ["text", "a b", "c d"]
    assert texts(read_input(path, header_row=2, text="a b")) == ["c d"]
    with pytest.raises(InputError, match=r"Row 3 .* is blank"):
        read_input(path, header_row=3)


@pytest.mark.parametrize("is_from_pandas", [False, True])
def test_survey_monkeys_blanks_may_be_null_characters_or_pandas_names(saved, is_from_pandas):
    header = ["Respondent ID", "Services", "", "What could be better?"]
    second = ["\0", "Bus", "Ferry", "Open-Ended Response"]
    rows = [header, second, *([f"10{n}", "Bus", "", BETTER[n]] for n in range(12))]
    if is_from_pandas:
        header[2] = "Unnamed: 2"
        rows = [[str(n - 1) if n else "", *row] for n, row in enumerate(rows)]
    reading = read_input(saved(delimited(rows)))
    assert texts(reading) == BETTER
    assert reading.documents.metadata.columns[-2:] == ["Services - Bus", "Services - Ferry"]
    assert "x00" not in "".join(reading.notes)


def test_a_survey_that_was_turned_on_its_side_keeps_all_its_rows(saved):
    kinds = ["Response"] * 5 + ["Open-Ended Response"] * 7
    rows = [[f"Question {n}", kinds[n], BETTER[n]] for n in range(12)]
    assert texts(read_input(saved(delimited([["Question", "Kind", "Ana"], *rows])))) == BETTER


def test_questions_with_a_sentence_after_them_are_a_header(saved):
    header = ["Guest", "What did you like? Name one thing.", "What was bad? Please be frank."]
    rows = [["Ana", "The view", text] for text in BETTER]
    assert texts(read_input(saved(delimited([header, *rows])))) == BETTER


def test_answers_that_are_not_analysed_are_in_the_ledger_and_the_note(saved):
    rows = [["What did you like?", "What could be better?"], *zip(LIKED, BETTER, strict=True)]
    path = saved(delimited(rows))
    reading = read_input(path)
    ledger = reading.documents.ledger
    assert ledger["status"].to_list() == ["partly read", "left out"]
    assert ledger["part"][1] == "the answers to 'What did you like?'"
    assert 'questions="all"' in reading.notes[0]
    for choice in ({"questions": "all"}, {"text": "What did you like?"}):
        assert read_input(path, **choice).documents.ledger["status"].to_list() == ["read"]


def test_a_question_of_boxes_to_tick_is_not_an_open_one(saved):
    choices = [f"I heard of it from {who}" for who in ("a friend", "the radio", "a poster", "work")]
    choices += ["On the web (a search, or an advert)", "I have always known of it"]
    ticked = [", ".join(c for k, c in enumerate(choices) if n >> k & 1) for n in range(1, 61)]
    opinions = [f"Room {n} was cold, and dark" for n in range(60)]
    header = ["How did you hear of us?", "What should we change?"]
    path = saved(workbook(Data=[header, *map(list, zip(ticked, opinions, strict=True))]), "s.xlsx")
    for options in {}, {"questions": "all"}:
        assert read_input(path, **options).documents.texts.to_list() == opinions
