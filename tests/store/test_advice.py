"""Following the advice for a damaged file loses nothing that is still whole."""

import pytest

from tests.cli.conftest import fitted, posts, rows_of, themery  # noqa: F401
from themery import Project, edits


@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_text("x")])
def test_damage_to_a_later_revision_is_mended_by_undo(themery, fitted, harm):  # noqa: F811
    project = Project.open(fitted)
    project.labels.assign("000", "Farming")
    before = set((fitted / "data").iterdir())
    project.edit(edits.StopWord("wheat"))
    [newest] = set((fitted / "data").iterdir()) - before
    project.edit(edits.RenameTopic(0, "First"))
    harm(newest)
    message = " ".join(themery("topics posts.themery", status=1).err.split())
    assert f"`themery undo {fitted}` 2 times" in message
    assert "fit again" not in message
    themery("undo posts.themery")
    assert "1 change" in " ".join(themery("topics posts.themery", status=1).err.split())
    themery("purge posts.themery", status=1)
    themery("undo posts.themery")
    assert "Farming" in themery("export posts.themery labels").out


def test_the_labels_outlive_every_other_file(themery, fitted):  # noqa: F811
    labels = Project.open(fitted).labels
    labels.allow_several()
    labels.assign("000", ["Farming", "Trade"])
    for path in (fitted / "data").iterdir():
        path.unlink()
    message = themery("topics posts.themery", status=1).err
    assert "given-labels" in message
    assert "undo" not in message
    saved = rows_of(themery("export posts.themery given-labels"))
    assert saved == [{"id": "000", "label": "Farming"}, {"id": "000", "label": "Trade"}]
