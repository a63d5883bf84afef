"""Names from a language model, against a stand-in on loopback."""

import pytest

from tests.naming.subjects import answer, stand_in
from themery import LanguageModel, edits
from themery.analysis.anonymity import without_rare_words
from themery.cli import run
from themery.core.errors import SettingError
from themery.project.naming.language_model import LanguageModelError
from themery.views.methods import describe_methods

GOOD = answer("Cards", "Rates", "Phones")


def command(project, server, *more):
    return run(["name", str(project.path), "--llm", server.url, "--llm-model", "tiny", *more])


def test_what_is_sent_was_shown_and_the_result_is_one_marked_step(project, capsys, monkeypatch):
    monkeypatch.setenv("THEMERY_LLM_KEY", "key-for-this-test")
    project.edit(edits.RenameTopic(1, "My private name"))
    with stand_in(f"<think>{{hm}}</think>```json\n{GOOD}\n```") as server:
        assert command(project, server, "--dry-run") == 0
        shown = capsys.readouterr().out
        assert not server.requests
        assert command(project, server) == 0
    (request,) = server.requests
    assert capsys.readouterr().out.startswith(shown)
    assert all(message["content"] in shown for message in request["body"]["messages"])
    assert set(request["body"]) == {"model", "messages", "response_format"}
    assert "private" not in shown
    assert request["headers"]["Authorization"] == "Bearer key-for-this-test"
    project.refresh()
    assert [project.model.name(topic) for topic in range(3)] == [
        "Cards",
        "My private name",
        "Phones",
    ]
    assert (project.model.description(0), project.model.writer(0)) == ("About Cards.", "tiny")
    assert "language model tiny" in project.history()[-1].action["text"]
    assert "language model tiny" in str(describe_methods(project))
    assert len(project.history()) == 3
    files = [path for path in project.path.rglob("*") if path.is_file()]
    assert not any(b"key-for-this-test" in path.read_bytes() for path in files)
    assert "take_written" in project.script()


def test_another_services_key_is_not_sent(project, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "meant-for-another")
    monkeypatch.delenv("THEMERY_LLM_KEY", raising=False)
    with stand_in(GOOD) as server:
        project.names.write(LanguageModel(server.url, "tiny"))
    headers = server.requests[0]["headers"]
    assert "meant-for-another" not in str(headers) and "Authorization" not in headers


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((429, "{}", {}), "rate limit"),
        ((401, "{}", {}), "THEMERY_LLM_KEY"),
        ((500, "no memory for test-key", {}), "no memory for …"),
        ((307, "", {"Location": "/elsewhere"}), "another address"),
        ((200, "<html>", {"Content-Type": "text/html"}), "did not answer as"),
        ((200, '{"choices": []}', {}), "did not answer as"),
        ("I cannot help with that.", "list of names"),
        ('{"0": ' * 5000, "list of names"),
        ('{"0": 1, "1": {"name": ["A"]}, "2": {"name": "Topic 2"}}', "only 0 of 3"),
        (answer("Same", "same", "SAME"), "only 1 of 3"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_failure_leaves_the_project_as_it_was(project, reply, cause):
    with stand_in(reply) as server, pytest.raises(LanguageModelError, match=cause):
        project.names.write(LanguageModel(server.url, "tiny", key="test-key"))
    assert {request["path"] for request in server.requests} == {"/v1/chat/completions"}
    assert len(project.history()) == 1


def test_silence_ends_in_a_time_out(project, monkeypatch):
    monkeypatch.setattr("themery.project.naming.language_model._RETRIES", 0)
    with stand_in(None) as server, pytest.raises(LanguageModelError, match="no answer in"):
        project.names.write(LanguageModel(server.url, "tiny", timeout=0.1))
    assert len(project.history()) == 1


def test_a_passing_limit_and_a_server_without_schemas_are_got_round(project):
    with stand_in((429, "{}", {}), (400, "{}", {}), GOOD) as server:
        assert project.names.write(LanguageModel(server.url, "tiny")).model.name(0) == "Cards"
    assert set(server.requests[-1]["body"]) == {"model", "messages"}


def test_a_later_failure_keeps_none_of_the_earlier_names(project, monkeypatch):
    monkeypatch.setattr("themery.project.naming.prompts._TOPICS_AT_ONCE", 2)
    with stand_in(GOOD, "No.") as server, pytest.raises(LanguageModelError):
        project.names.write(LanguageModel(server.url, "tiny"))
    assert len(server.requests) == 2 and len(project.history()) == 1


def test_an_answer_is_only_text(project):
    before = project.model.name(2)
    with stand_in(answer("A\x1b[2J\u202e\nB", "<b>C</b>", "x" * 500)) as server:
        named = project.names.write(LanguageModel(server.url, "tiny"))
    assert [named.model.name(topic) for topic in range(3)] == ["A[2J B", "<b>C</b>", before]
    assert "2" in named.notes[0]


def test_without_text_no_written_name_points_at_a_document(project):
    with stand_in(answer("Money matters", "Battery 17", "Phones")) as server:
        model = project.names.write(LanguageModel(server.url, "tiny")).model
    private = without_rare_words(model, project.corpus, 5)
    assert (private.name(0), private.description(0)) == ("Money matters", "")
    assert "17" not in private.name(1)


@pytest.mark.parametrize(
    "url", ["", "127.0.0.1", "http://a:b@127.0.0.1/v1", "http://127.0.0.1?key=a"]
)
def test_an_address_is_whole_and_holds_no_key(url):
    with pytest.raises(SettingError):
        LanguageModel(url, "tiny")
