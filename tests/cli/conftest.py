import csv
import io
import random
from dataclasses import dataclass

import pytest

from themery.cli import run

THEMES = {
    "farming": "wheat barley tractor harvest soil orchard cattle plough meadow grain",
    "sailing": "anchor harbour mast rudder sailor voyage tide compass keel lighthouse",
    "music": "violin melody chorus piano rhythm trumpet concert opera guitar harmony",
}


@dataclass
class Result:
    status: int
    out: str
    err: str


def rows_of(result):
    return list(csv.DictReader(io.StringIO(result.out)))


def shares(row):
    return [value for name, value in row.items() if name.startswith("topic_")]


@pytest.fixture
def themery(capsys, tmp_path, monkeypatch):
    """Run a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(line, *more, status=0):
        result = Result(run([*line.split(), *map(str, more)]), *capsys.readouterr())
        assert result.status == status, result.err
        return result

    return call


@pytest.fixture
def posts(tmp_path):
    """Sixty posts, each on one of three themes; the sixth has no text."""
    rng = random.Random(0)
    path = tmp_path / "posts.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "theme", "body"])
        for row, (theme, words) in enumerate(list(THEMES.items()) * 20):
            text = " and the ".join(rng.choices(words.split(), k=25))
            writer.writerow([f"{row:03}", theme, "" if row == 5 else text])
    return path


@pytest.fixture
def fitted(themery, posts):
    themery("fit posts.csv -k 3")
    return posts.with_suffix(".themery")
