"""Every flag of every command is either refused, or changes what the command does.

The commands, their subjects and their flags come from the product's own lists, so a new one is
tried here at once. It is given the value 2, unless `VALUES` has something better.
"""

import io
import random
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import typer

from tests.cli.conftest import THEMES
from themery import Project
from themery.cli import run
from themery.cli.app import build_app
from themery.cli.commands.share.label import _ACTIONS
from themery.cli.flags import flags_of
from themery.cli.options import ReadingOptions, WordOptions
from themery.models.registry import KINDS
from themery.views.exports import EXPORTS

GROUP = typer.main.get_command(build_app())
COMMANDS = GROUP.commands
# They set where and when the work is done, or what it may replace. The result is the same.
NOT_IN_THE_RESULT = {"--help", "--threads", "--cluster", "--wait", "--checkpoint"}
NOT_IN_THE_RESULT |= {"--overwrite", "--replace", "--as-new"}
# They need scans, boilerplate or repeats, and are tried in test_formats.py and test_sources.py.
NEED_OTHER_FILES = {"--drop-duplicates", "--ocr", "--ocr-language", "--keep-boilerplate"}
# They are used, but three plain themes give the same result either way: the start needs no random
# projection, EM is done in one pass, there are too few words for phrases or for a topic to forget
# any, and no edit is worth suggesting.
NEED_HARDER_DATA = {
    "anchors": {"--seed"},
    "--model correlated": {"--seed"},
    "--model mixture": {"--passes", "--chains", "--seed"},
    "--model lda": {"--phrases"},
    "inspect posts.csv": {"--phrases", "--lemmas"},
    "--warm-up 20": {"--phrases", "--words-per-topic"},
    "suggest p": {"--limit"},
}
# One changes only a note, and a new project has its drawn names already. Each has a test below.
TRIED_APART = {"label p shares": {"--margin"}, "name p": {"--dry-run"}}
# These wait for a person, or need the demo's speeches or a download.
NOT_RUN = {"serve", "demo", "encoder"}

# fmt: off
VALUES = {
    "--by": "side", "--date": "other_day", "--period": "decade", "--level": "0.5", "--topic": "1",
    "--rank": "frex", "--weight": "0", "--words": "2", "--limit": "1", "--search": "wheat",
    "--like": "003", "--in": "2001", "--word": "wheat", "--method": "list-random", "--seed": "7",
    "--chart": "drawn.svg", "--script": "script.py", "--form": "simple", "--cutoff": "0.9",
    "--text": "title", "--id": "code", "--language": "de", "--language-column": "spoken",
    "--split": "10", "--stop-words": "wheat", "--keep-words": "the", "--phrase": "the wheat",
    "--min-docs": "30", "--max-share": "0.4", "--max-words": "12", "--tokenizer": "[a-m]+",
    "--alpha": "3", "--beta": "3", "--sweeps": "4", "--chains": "4",
    "--learning-method": "online", "--stay": "barley", "--unassign": "all", "--keep": "30",
    "--seed-words": "wheat,violin", "--must-link": "wheat,violin", "--anchors": "wheat,violin",
    "--cannot-link": "wheat,barley", "--pair": "en:wheat,de:xviolin", "--borrow": "0.5",
    "--covariate": "side", "--time": "other_day", "--response": "score", "--link": "pair",
    "--response-type": "class", "--held-out-from": "new.csv", "--reference": "new.csv",
    "--encoding": "utf-16", "--date-format": "%Y-%d-%m", "--batch-size": "7", "--topics": "2",
    "--formula": "side", "--weights": "score",
    "--margin": "0.3", "--coder": "Ann",
    "--width": "150mm", "--font-size": "7", "--quotes": "1",
    "--question": "title", "--where": "side = a",
}
# fmt: on

FIT = "fit posts.csv -o made -k 3 --text body"
TWO_LANGUAGES = "fit two.csv -o made -k 3 --text body --language-column spoken --dictionary d.csv"
FITS = {kind: f"{FIT} --model {kind}" for kind in KINDS} | {
    "multilingual": f"{TWO_LANGUAGES} --model multilingual",
    "multilingual-anchors": f"{TWO_LANGUAGES} --model multilingual-anchors",
    "supervised": f"{FIT} --model supervised --response score",
    "shlda": f"{FIT} --model shlda --response score",
}
del FITS["images"]  # Its flags are tried on pictures, in test_pictures.py.
PROJECTS = FITS | {
    "judged": FIT,
    "passages": f"{FIT} --split 30",
    # With two topics for each theme, some topics go together.
    "correlated": FITS["correlated"].replace("-k 3", "-k 6 --covariate theme --covariate side"),
}
ARGUMENTS = {"LABEL": "music", "KEEP": "music", "ABSORB": "sailing", "COLUMN": "theme"}
ARGUMENTS |= {"NEW": "songs", "DOC": "006", "DOC...": "030", "LABEL...": "music"}
ARGUMENTS |= {"FILE": "posts.csv", "TEXT": "violins", "PROBABILITY": "0.3"}

# A line starts with the kind of model in the project `p`.
LINES = [
    *(f"lda export p {what}" for what in EXPORTS if what not in ("passages", "groups")),
    *(f"lda chart p {what} -o c.svg" for what in ("topics", "map", "trends", "groups --by theme")),
    *(
        " ".join(["lda label p", action, *(ARGUMENTS[name] for name in follows.split())])
        for action, follows in _ACTIONS.items()
        # The others need a new name, groups, a weak prediction, and other typing.
        if action not in ("add", "from-groups", "unclear", "alike")
    ),
    "lda chart p words --topic 0 -o c.svg",
    "lda export p corpus -o c.ldac",
    "lda export p groups --by theme",
    "passages export p passages",
    "lda label p",
    "lda label p add songs",
    "lda label p --audit",
    "lda edit p",
    "lda edit p rename 0 Farms",
    "lda edit p split 0 wheat violin anchor",
    "lda edit p must-link wheat violin",
    "lda edit p stop-word wheat",
    "lda documents p",
    "lda documents p --json",
    "lda documents p --search wheat",
    "lda documents p --like 003",
    "lda documents p --topic 0 --in 2001",
    "lda documents p --topic 0 --in music --by theme",
    "lda show p 003",
    "lda groups p --by theme",
    "lda words p --rank probability",
    "lda topics p --json",
    "lda evaluate p --held-out-from new.csv",
    "lda history p --script script.py",
    "lda report p --no-text",
    "lda compare p p",
    "lda choose-k p --sizes 2,3",
    "lda infer p new.csv",
    "lda add p new.csv",
    "lda export-mallet p -o state.gz",
    "lda export-stm p -o r.zip",
    "lda bundle p -o b.zip",
    "lda table p -o t.tex",
    "lda methods p",
    "lda switch p --model mixture",
    "judged intrusion-score p sheet.csv --judge second",
    "judged intrusion-score p",
    "judged intrusion-compare p",
    "judged undo p",
    "judged redo p",
    "lda import-mallet state.gz -o made",
    "lsi words p",
    "anchors anchors p",
    "anchors polish p",
    "correlated graph p",
    "correlated effects p",
    "lda effects p --formula theme",
    "lda trends p --smooth",
    "lda words p --topic 0 --by theme",
    "dynamic drift p --topic 0",
    "dynamic drift p --topic 0 --word wheat",
    "dynamic drift p --topic 0 --chart c.svg",
    "supervised slants p",
    "supervised slants p --chart c.svg",
    "multilingual dictionary p",
    "multilingual topics p",
    "multilingual topics p --json",
    "none inspect posts.csv",
    "none stream made posts.csv -k 3 --warm-up 20",
    *(f"none {line}" for line in FITS.values()),
]
# Every other command is run on a plain project.
_BARE = {"words", "topics", "evaluate", "history", "report"}
_LISTED = {line.split()[1] for line in LINES} - _BARE
LINES += [f"lda {name} p" for name in COMMANDS if name not in _LISTED | NOT_RUN]


def write_inputs(folder):
    rng = random.Random(0)
    every_word = " ".join(THEMES.values()).split()

    def text(theme, length):
        words = rng.choices(THEMES[theme].split(), k=length) + rng.choices(every_word, k=4)
        return " and the ".join(words)

    rows = [
        {
            "id": f"{row:03}",
            "code": f"c{row}",
            "date": f"{2000 + row // 15}-{1 + row % 12:02}-{1 + row % 7:02}",
            "other_day": f"{1950 + 10 * (row % 4)}-01-01",
            "theme": theme,
            "side": "ab"[row % 2],
            "score": row % 3 + row % 2,
            "pair": row % 30,
            "spoken": "en" if row < 30 else "de",
            "title": text(theme, 3),
            "body": text(theme, 25) + " and the wooden boats" * (row % 2),
        }
        for row, theme in enumerate(list(THEMES) * 20)
    ]
    posts = pl.DataFrame(rows)
    posts.write_csv(folder / "posts.csv")
    new = [text(theme, 25) for theme in list(THEMES) * 20]
    posts.with_columns(id="n" + pl.col("id"), body=pl.Series(new)).write_csv(folder / "new.csv")
    foreign = pl.col("body").str.replace_all("and the ", "").str.replace_all(r"\b(\w)", "x$1")
    body = pl.when(pl.col("spoken") == "de").then(foreign).otherwise("body")
    posts.with_columns(body=body).write_csv(folder / "two.csv")
    pairs = {"en": every_word, "de": [f"x{word}" for word in every_word]}
    pl.DataFrame(pairs).write_csv(folder / "d.csv")


def add_past_work():
    """Labels with one to redo, and a state file."""
    labels = Project.open("p").labels
    for row, theme in enumerate(list(THEMES) * 4):
        labels.assign(f"{row + 6:03}", theme)
    labels.undo()
    assert run(["export-mallet", "p", "-o", "state.gz"]) == 0


def add_judgements():
    """An edit to undo and one to redo, a held-out score and a judge's answers."""
    assert run(["edit", "p", "rename", "0", "Farms"]) == 0
    assert run(["edit", "p", "rename", "1", "Boats"]) == 0
    assert run(["undo", "p"]) == 0
    assert run(["evaluate", "p", "--held-out-from", "new.csv"]) == 0
    assert run(["intrusion-sheet", "p", "-o", "sheet.csv"]) == 0
    pl.read_csv("sheet.csv").with_columns(answer=pl.lit("A")).write_csv("sheet.csv")
    assert run(["intrusion-score", "p", "sheet.csv"]) == 0


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """For a kind of model, a folder with the inputs and the project `p`."""
    made = {}

    def folder_of(kind):
        if kind not in made:
            folder = made[kind] = tmp_path_factory.mktemp(kind)
            write_inputs(folder)
            with pytest.MonkeyPatch.context() as patch:
                patch.chdir(folder)
                if kind != "none":
                    assert run(PROJECTS[kind].replace("made", "p").split()) == 0
                if kind == "lda":
                    add_past_work()
                if kind == "judged":
                    add_judgements()
        return made[kind]

    return folder_of


def state_of(path):
    project = Project.open(path)
    model, documents = project.model, project.corpus.documents
    numbers = np.concatenate([model.topic_word.ravel(), model.doc_topic.ravel()]).tobytes()
    described = documents.ids.to_list(), documents.metadata.to_dicts(), model.recipe, model.names
    coders = set(project.labels._log.read().ledger.opinions)
    return numbers, described, project.labels.names, len(project.labels.history()), coders


@pytest.fixture
def outcome(tmp_path, monkeypatch, capsys):
    """What a line prints, writes and saves in a copy of a folder; None if it is refused."""
    monkeypatch.setattr("themery.models.gibbs_base.DEFAULT_MAX_SWEEPS", 110)
    # Building a command takes longer than running most of them.
    monkeypatch.setattr("themery.cli.app.build_app", lambda name: None)
    monkeypatch.setattr("typer.main.get_command", lambda app: GROUP)

    def outcome_of(folder, arguments):
        copy = tmp_path / "copy"
        monkeypatch.chdir(tmp_path)
        shutil.rmtree(copy, ignore_errors=True)
        monkeypatch.chdir(shutil.copytree(folder, copy))
        # In a review, the last answer is a correction.
        monkeypatch.setattr("sys.stdin", io.StringIO("music\nmusic\nsailing\n"))
        capsys.readouterr()
        if run(arguments):
            return None
        saved = {
            path.name: state_of(path) if path.is_dir() else path.read_bytes()
            for path in Path().iterdir()
        }
        return capsys.readouterr().out, saved

    return outcome_of


def ways_to_give(option, command):
    """Arguments that set the flag, of which at least one differs from its default."""
    flag = max(option.opts, key=len)
    if option.is_flag:
        return [[name] for name in (*option.secondary_opts, flag)]
    if flag == "--output":
        return [[flag, "out.csv"]]
    if flag in flags_of(ReadingOptions) and command != "fit":
        # A date, say, need not show in the result. The refusal shows that the reader was told.
        return [[flag, "nonsense"]]
    return [[flag, VALUES.get(flag, "2")]]


@pytest.mark.parametrize("line", LINES)
def test_a_flag_is_used_or_refused(line, folders, outcome):
    kind, *arguments = line.split()
    folder = folders(kind)
    skipped = NOT_IN_THE_RESULT | NEED_OTHER_FILES | set(arguments)
    if arguments[0] == "fit" and "lda" not in arguments:  # Every kind is given the same reading.
        skipped |= {*flags_of(ReadingOptions), *flags_of(WordOptions)}
    for ending, flags in (NEED_HARDER_DATA | TRIED_APART).items():
        if line.endswith(ending):
            skipped |= flags
    plain = outcome(folder, arguments)
    assert plain is not None, "The line is refused even with no further flag."
    ignored = []
    for option in COMMANDS[arguments[0]].params:
        if option.param_type_name == "option" and not skipped.intersection(option.opts):
            ways = ways_to_give(option, arguments[0])
            if all(outcome(folder, [*arguments, *given]) == plain for given in ways):
                ignored.append(option.opts[0])
    assert not ignored, f"These are accepted, but change nothing: {ignored}"


def test_the_margin_changes_the_advice_on_shares(folders, capsys):
    notes = set()
    project = str(folders("lda") / "p")
    for margin in ("0.05", "0.3"):
        capsys.readouterr()
        assert run(["label", project, "shares", "--margin", margin]) == 0
        notes.add(capsys.readouterr().err)
    assert len(notes) == 2


def test_a_dry_run_shows_new_names_and_saves_none(themery, fitted):
    Path("names.csv").write_text("topic,name\n0,Harbours\n")
    assert "Harbours" in themery("name posts.themery --from names.csv --dry-run").out
    assert Project.open("posts.themery").model.name(0) != "Harbours"
    themery("name posts.themery --from names.csv")
    assert Project.open("posts.themery").model.name(0) == "Harbours"


def test_the_refusal_says_where_the_flag_belongs(themery, fitted):
    refused = themery("chart posts.themery trends -o c.svg --by theme", status=1)
    assert "--by is only used for groups or documents, not for trends" in refused.err
    assert not Path("c.svg").exists()
    at_its_default = themery("export posts.themery topics --level 0.95", status=1)
    assert "--level is only used for trends or groups" in at_its_default.err


def test_a_flag_with_one_value_is_not_given_twice(themery, fitted):
    assert "Give it once" in themery("groups posts.themery --by id --by theme", status=1).err
    themery("groups posts.themery --by theme --topic 0 --topic 1")
