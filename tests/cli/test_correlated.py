import json

import polars as pl

from tests.cli.conftest import rows_of
from tests.themed import themed_frame


def test_the_graph_and_the_effects_are_printed_drawn_and_exported(themery, tmp_path):
    frame = themed_frame().with_columns(pl.col("desk").replace("stage", "stage\x1b[2J"))
    frame.write_csv(tmp_path / "posts.csv")
    themery("fit posts.csv -o p -k 3 --covariate desk --id id --threads 1")
    printed = themery("effects p").out
    assert "desk: sea vs farm (33 documents)" in printed
    assert "\x1b" not in printed and "*" in printed

    effects = json.loads(themery("effects p --json --covariate DESK").out)
    assert effects[0]["comparison"] == "sea vs farm" and effects[0]["low"] > 0.4
    themery("edit p rename", effects[0]["topic"], "Sailing")
    themery("export p effects -o effects.csv")
    assert pl.read_csv(tmp_path / "effects.csv")["name"][0] == "Sailing"
    themery("effects p --topic 1 --chart effects.svg")
    assert pl.read_csv(tmp_path / "effects.table.csv")["topic"].to_list() == [1, 1]

    assert "No two topics have a link" in themery("graph p --cutoff 0.9 --chart graph.svg").err
    assert json.loads(themery("graph p --form simple --json").out) == []
    assert "'sparse' or 'simple'" in themery("graph p --form dense", status=1).err

    frame.head(3).drop("desk", "id").write_csv(tmp_path / "new.csv")
    inferred = themery("infer p new.csv")
    assert "no column 'desk'" in inferred.err
    assert rows_of(inferred)[1]["topic"] == str(effects[0]["topic"])
