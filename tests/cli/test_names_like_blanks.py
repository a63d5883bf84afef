"""NA is North America, and None a class in many codebooks. Where a name is due, each is a name."""

import polars as pl
import pytest

from tests.cli.conftest import rows_of
from themery import Corpus, Project
from themery.text.languages.dictionaries import link_words

NAMES = ["NA", "None", "null", "nan", "N/A"]
WRITERS = {"csv": "write_csv", "xlsx": "write_excel", "jsonl": "write_ndjson"}


@pytest.mark.parametrize("ending", WRITERS)
def test_they_stay_ids_groups_labels_and_topic_names(themery, posts, ending):
    regions = [*NAMES, "EU"] * 9 + [None] * 6
    table = pl.read_csv(posts, infer_schema=False).fill_null("wheat barley")
    ids = NAMES + table["id"].to_list()[len(NAMES) :]
    table = table.with_columns(id=pl.Series(ids), region=pl.Series(regions))
    getattr(table, WRITERS[ending])(f"regions.{ending}")
    themery(f"fit regions.{ending} -o p -k 5 --sweeps 20")

    assert [row["id"] for row in rows_of(themery("export p documents"))] == ids
    groups = {row["group"] for row in rows_of(themery("export p groups --by region"))}
    assert groups >= {*NAMES, "EU"}

    imported = themery("label p import region").err
    assert "Imported 54 labels" in imported and "NA or None or null" in imported
    assert [row["label"] for row in rows_of(themery("export p labels"))][:54] == regions[:54]

    for topic, name in enumerate(NAMES):
        themery(f"edit p rename {topic} {name}")
    assert Project.open("p").model.names == dict(enumerate(NAMES))
    assert {row["name"] for row in rows_of(themery("export p topics"))} == set(NAMES)


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_they_stay_words_of_a_dictionary(tmp_path, ending):
    english, german = ["zero", "none", "well", "gran"], ["null", "keine", "na", "nan"]
    path = tmp_path / f"pairs.{ending}"
    getattr(pl.DataFrame({"en": english, "de": german}), WRITERS[ending])(path)
    corpus = Corpus.from_tokens([english, german], None, ["en", "de"])
    linked = {
        frozenset(corpus.vocabulary[w] for w in pair) for pair in link_words(path, corpus).pairs
    }
    assert linked == set(map(frozenset, zip(english, german, strict=True)))
