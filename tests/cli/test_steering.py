import json
import runpy
import shlex
import sys
from pathlib import Path

import polars as pl
import pytest

from tests.bilingual import theme_pairs, themed
from themery import LDA, Corpus, Project, edits
from themery.project.mallet import import_state, write_state
from themery.project.scripts import digest


def rebuilt(script, monkeypatch):
    monkeypatch.setattr(sys, "argv", [str(script), "again"])
    runpy.run_path(str(script))
    return digest(Project.open("again").model)


def test_edit_undo_redo_and_history(themery, fitted):
    assert "deleted" in themery("edit posts.themery merge 0 1").out
    themery("edit posts.themery rename 0 Two themes")
    assert "Two themes" in themery("topics posts.themery").out
    assert "Name topic 0" in themery("undo posts.themery").out
    log = themery("history posts.themery").out
    assert "Fit (posts.csv)" in log and "Merge topic 1 into topic 0" in log and "(undone)" in log
    themery("redo posts.themery")
    assert "nothing to redo" in themery("redo posts.themery", status=1).err
    assert [e["number"] for e in json.loads(themery("history posts.themery --json").out)] == [
        1,
        2,
        3,
    ]


def test_a_suggestion_can_be_typed_as_it_is_shown(themery, fitted):
    themery("edit posts.themery merge 0 1")
    typed = shlex.split(themery("suggest posts.themery").out.splitlines()[1])
    assert typed[:5] == ["themery", "edit", "posts.themery", "split", "0"]
    change = json.loads(themery("edit --json", *typed[2:]).out)
    assert {move["after"] for move in change["documents"]} == {3}


def test_a_dry_run_saves_nothing(themery, fitted):
    assert "must-link WORD..." in themery("edit posts.themery").out
    assert "wheat" in themery("edit posts.themery create Wheat, barley --dry-run").out
    assert Project.open(fitted).revision == 1


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("merge 0", "merge KEEP ABSORB"),
        ("delete one", "delete TOPIC"),
        ("mrege 0 1", "no edit called"),
        ("add-word 0 whaet", "Did you mean wheat"),
        ("delete 0 --language en", "does not take --language"),
        ("remove-document 0 005", "no known word"),
    ],
)
def test_a_mistake_is_one_message(themery, fitted, line, reason):
    assert reason in themery(f"edit posts.themery {line}", status=1).err


def test_the_script_rebuilds_the_model_from_its_sources(themery, posts, monkeypatch):
    themery("fit posts.csv -k 3 --stop-words mast --phrase", "violin melody", "--min-docs", 2)
    more = posts.with_name("more.csv")
    more.write_text("id,body\nn1,wheat barley quinoa\nn2,quinoa harvest soil\n")
    for line in ("merge 0 1", "split 0", "cannot-link wheat soil", "remove-document 2 007"):
        themery(f"edit posts.themery {line}")
    assert "2 documents and 1 new word" in themery("add posts.themery more.csv").out
    themery("edit posts.themery rename 2", "'''\"\"\"); exit(3) # 名")
    themery("edit posts.themery delete 2")
    themery("undo posts.themery")
    themery("history posts.themery --script rebuild.py")
    assert "documents_of" not in posts.with_name("rebuild.py").read_text(encoding="utf-8")
    assert rebuilt("rebuild.py", monkeypatch) == digest(Project.open("posts.themery").model)
    assert "is an input" in themery("history posts.themery --script more.csv", status=1).err


def test_documents_from_memory_are_rebuilt_from_the_project(themery, tmp_path, monkeypatch):
    corpus = Corpus.from_tokens([["cat", "dog"], ["tax", "law"]] * 5)
    project = Project.create("p", corpus, LDA(2, max_sweeps=20, seed_words={"Pets": ["cat"]}))
    project.add([["cat", "hamster"]])
    project.edit(edits.MustLink(["hamster", "dog"]))
    (tmp_path / "s.py").write_text(project.script(), encoding="utf-8")
    assert rebuilt("s.py", monkeypatch) == digest(project.model)


def assert_rebuilds(project, monkeypatch):
    Path("s.py").write_text(project.script(), encoding="utf-8")
    assert rebuilt("s.py", monkeypatch) == digest(project.model)


def test_words_may_be_typed_with_chinese_commas(themery, fitted):
    typed = "wheat\uff0cbarley\u3001soil"
    assert "wheat, barley, soil." in themery(f"edit posts.themery create {typed} --dry-run").out


def test_a_source_that_was_written_over_is_rebuilt_from_the_project(themery, fitted, monkeypatch):
    for rows in ("n1,wheat barley", "n2,violin and piano"):
        Path("new.csv").write_text(f"id,body\n{rows}\n")
        themery("add posts.themery new.csv")
    assert_rebuilds(Project.open(fitted), monkeypatch)
    assert Path("s.py").read_text(encoding="utf-8").count("documents_of") == 1


def test_the_script_repeats_a_polish(themery, posts, monkeypatch):
    themery("fit posts.csv -k 3 --model anchors")
    themery("edit posts.themery stop-word wheat")
    themery("polish posts.themery --sweeps 10")
    assert_rebuilds(Project.open("posts.themery"), monkeypatch)


def test_the_script_of_an_imported_model_imports_it(themery, fitted, monkeypatch):
    project = Project.open(fitted)
    write_state(project.model, project.corpus, "state.gz")
    imported = import_state("state.gz", "imported")
    imported.edit(edits.MergeTopics(0, 1))
    assert_rebuilds(imported, monkeypatch)


@pytest.mark.parametrize("model", ["multilingual", "multilingual-anchors"])
def test_the_script_does_not_read_a_dictionary_as_documents(themery, monkeypatch, model):
    corpus = themed()
    texts = [" ".join(words) for words in corpus]
    pl.DataFrame({"text": texts, "lang": corpus.documents.languages}).write_csv("two.csv")
    *pairs, spare = theme_pairs("en", "de")
    Path("words.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in pairs), encoding="utf-8")
    themery(f"fit two.csv -k 2 --language-column lang --model {model} --dictionary words.tsv")
    if model == "multilingual-anchors":
        themery("polish two.themery --sweeps 10")
    changes = "--pair", ",".join(spare), "--remove-pair", ",".join(pairs[0])
    themery("dictionary two.themery", *changes)
    assert_rebuilds(Project.open("two.themery"), monkeypatch)
    assert "documents_of" not in Path("s.py").read_text(encoding="utf-8")


@pytest.mark.parametrize("flag", ["--phrase", "--stop-words", "--keep-words"])
def test_the_script_keeps_the_users_phrases(themery, posts, monkeypatch, flag):
    themery(f"fit posts.csv -k 3 --sweeps 20 {flag}", "wheat and the barley")
    assert_rebuilds(Project.open("posts.themery"), monkeypatch)
