import shutil

import pytest

from tests.cli.conftest import rows_of
from tests.drawn import drawn_folder

FIT = "fit photos --model images -k 8 --picture-size 64 --visual-words 60 --sweeps 150"


@pytest.fixture
def truth(tmp_path):
    return drawn_folder(tmp_path / "new", 6, seed=1, captions=False)


def test_a_moved_project_annotates_and_takes_new_pictures(themery, tmp_path, truth):
    drawn_folder(tmp_path / "photos", 60)
    assert "--model images" in themery("fit new", status=1).err
    assert "--model images" in themery("inspect new").out
    fitted = themery(FIT)
    assert "Read 60 pictures, 60 with a caption." in fitted.err
    assert "stripes" in fitted.out and "(red vertical" in fitted.out
    shutil.rmtree(tmp_path / "photos")
    (tmp_path / "photos.themery").rename(tmp_path / "moved")

    inferred = rows_of(themery("infer moved new"))
    assert {row["id"]: set(row["annotation"].split(", ")[:2]) for row in inferred} == {
        name: set(parts) for name, parts in truth.items()
    }
    assert "Annotation: " in themery("show moved --file new/p1-0.png").out
    assert "Held-out" in themery("evaluate moved --held-out-from new").out
    themery("add moved new")
    added = rows_of(themery("export moved documents"))[60:]
    assert [{name: row[name] for name in inferred[0]} for row in added] == inferred
    assert {row["word"] for row in rows_of(themery("export moved captions"))} >= {"dots", "waves"}
    assert "Some " in themery("documents moved --search waves").out
    assert "takes rename" in themery("edit moved merge 0 1", status=1).err
    assert "do not apply to pictures" in themery("intrusion-sheet moved -o a.csv", status=1).err


def test_without_captions_topics_can_be_steered(themery, tmp_path, truth):
    drawn_folder(tmp_path / "photos", 40, captions=False)
    themery(FIT)
    themery("edit photos.themery merge 0 1")
    themery("add photos.themery new")
    columns = rows_of(themery("infer photos.themery new"))[0]
    assert "topic_0" in columns and not {"topic_1", "annotation"} & set(columns)
    assert "without captions" in themery("export photos.themery captions", status=1).err
    themery("history photos.themery --script again.py")
    script = compile((tmp_path / "again.py").read_text(), "again.py", "exec")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.argv", ["again.py"])
        exec(script, {})
    assert (tmp_path / "rebuilt.themery").is_dir()
