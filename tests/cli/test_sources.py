"""The ledger and the rows' numbers, from the fit to each export."""

from pathlib import Path

from PIL import Image

from tests.cli.conftest import rows_of


def test_what_was_left_out_is_in_the_export_and_the_report(themery, posts):
    header, *rows = posts.read_text().splitlines()
    posts.write_text("\n".join(["Our posts", header, rows[0], "", *rows[1:], rows[0]]))
    themery("fit posts.csv -k 3 --header-row 2 --drop-duplicates --where", "id != 002")
    documents = rows_of(themery("export posts.themery documents"))
    assert [(row["id"], row["row"]) for row in documents[:3]] == [
        ("000", "3"),
        ("001", "5"),
        ("003", "7"),
    ]
    assert [row["row"] for row in rows_of(themery("export posts.themery labels"))[:2]] == ["3", "5"]

    Path("more.csv").write_text("id,body\n\nnew,wheat and barley\n")
    themery("add posts.themery more.csv")
    assert rows_of(themery("export posts.themery documents"))[-1]["row"] == "3"
    sources = rows_of(themery("export posts.themery sources"))
    assert [(row["source"], row["status"], row["documents"]) for row in sources] == [
        ("posts.csv", "partly read", "59"),
        *((f"posts.csv, row {row}", "left out", "0") for row in (1, 4, 6, 9, 64)),
        ("more.csv", "read", "1"),
        ("more.csv, row 2", "left out", "0"),
    ]

    themery("report posts.themery -o all.html")
    assert "posts.csv, row 64" in Path("all.html").read_text(encoding="utf-8")
    themery("report posts.themery --no-text -o bare.html")
    bare = Path("bare.html").read_text(encoding="utf-8")
    assert "posts.csv" not in bare and "002" not in bare.partition('id="methods"')[2]

    themery("undo posts.themery")
    assert len(rows_of(themery("export posts.themery sources"))) == 6


def test_one_stray_picture_is_refused(themery, tmp_path):

    (tmp_path / "one").mkdir()
    Image.effect_noise((64, 64), 80).save(tmp_path / "one" / "logo.png")
    assert "picture" in themery("fit one", status=1).err
    assert "only one picture" in themery("fit one --model images -k 2", status=1).err
