"""Very short texts need no other model, and LSI's scores keep their signs."""

import json
import random
import re

from tests.cli.conftest import THEMES
from tests.web.serving import serving
from themery import Project
from themery.web.uploads import DOCUMENTS
from themery.web.workspace import Workspace


def write_posts(path, length):
    rng, themes = random.Random(0), [words.split() for words in THEMES.values()]
    lines = [" and ".join(rng.choices(themes[row % 3], k=length)) for row in range(60)]
    path.write_text("\n".join(["text", *lines]))


def test_very_short_texts_get_the_standard_model_which_takes_edits(themery, tmp_path):
    write_posts(tmp_path / "posts.csv", 6)
    assert "mixture" not in themery("fit posts.csv -k 3").err
    assert "neighbours" in Project.open(tmp_path / "posts.themery").model.parts
    themery("edit posts.themery merge 0 1")
    with serving(tmp_path) as client:
        client.act("/new", {"name": "draft", "files": 1})
        folder = Workspace(tmp_path, warming=False).uploads("draft").folder / DOCUMENTS
        folder.mkdir(parents=True, exist_ok=True)
        write_posts(folder / "posts.csv", 6)
        leading, _ = client.get("/p/draft/parts/setup").text.split("More kinds")
    assert "kind-neighbour" in leading


def test_an_axis_is_shown_by_signed_scores(themery, tmp_path):
    write_posts(tmp_path / "posts.csv", 30)
    assert "not a probability" in themery("fit posts.csv -k 5 --model lsi").err
    listed = themery("documents posts.themery --topic 4 -n 2").out
    assert "%" not in listed and set(re.findall(r"([+-])0\.\d\d", listed)) == {"+", "-"}
    assert "%" not in themery("show posts.themery 0").out
    first = json.loads(themery("show posts.themery 0 --json").out)["topics"][0]
    exported = json.loads(themery("documents posts.themery --topic 4 --json").out)
    assert first["score"] > 0.5 and min(row["score"] for row in exported) < 0
    assert "Ask for plenty" in themery("choose-k posts.themery", status=1).err
