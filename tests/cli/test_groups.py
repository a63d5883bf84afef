"""Groups of topics and the map of the documents, on the command line."""

import json

import polars as pl
import pytest

from tests.themed import themed_project
from themery.cli import run


@pytest.fixture
def ask(tmp_path, capsys):
    path = str(themed_project(tmp_path / "p").path)

    def ask(command, *arguments):
        assert not run([command, path, *map(str, arguments)])
        return capsys.readouterr()

    ask("edit", "group", "Outdoors", 7, 2)
    return ask


def test_topics_are_listed_with_their_groups_and_as_a_tree(ask):
    ask("edit", "set-aside", 40)
    rows = json.loads(ask("topics", "--json").out)
    assert [row["group"] for row in rows] == ["Outdoors", "Outdoors", None]
    listed = ask("topics")
    assert "Outdoors" in listed.out and "violin" not in listed.out
    assert "1 topic is set aside" in listed.err
    assert "2 · Sailing" in ask("topics", "--tree").out
    assert sorted(json.loads(ask("topics", "--tree", "--json").out)["topics"]) == [2, 7]


def test_trends_and_exports_roll_up_to_the_sum_of_a_group_s_topics(ask, tmp_path):
    plain, rolled = (
        pl.DataFrame(json.loads(ask("groups", "--by", "desk", "--json", *flags).out))
        for flags in ([], ["--roll-up"])
    )
    summed = plain.filter(topic=7)["share"] + plain.filter(topic=2)["share"]
    assert rolled.filter(name="Outdoors")["share"].to_list() == pytest.approx(summed.to_list())
    assert "Group: Outdoors" in ask("trends", "--roll-up").out
    ask("export", "documents", "--roll-up", "-o", tmp_path / "d.csv")
    table = pl.read_csv(tmp_path / "d.csv")
    assert table["topic_group"][:3].to_list() == ["Outdoors", "Outdoors", None]
    assert (table["group_Outdoors"] + table["topic_40"] - 1).abs().max() < 1e-4


def test_the_map_s_picture_leaves_out_a_topic_set_aside_and_says_so(ask, tmp_path):
    ask("edit", "set-aside", 40)
    ask("chart", "documents", "--by", "desk", "-o", tmp_path / "map.svg")
    picture = (tmp_path / "map.svg").read_text()
    assert "Sailing" in picture and "1 topic is set aside" in picture
    assert set(pl.read_csv(tmp_path / "map.table.csv")["colour"]) == {"farm", "sea"}
