"""What the methods paragraph says was done to the text."""

import themery
from themery import Project, views


def test_the_methods_say_that_the_filters_counted_passages(tmp_path):
    texts = ["ferry harbour\n\nferry harbour captain", "clinic nurse", "clinic doctor"]
    corpus = themery.read(texts, split=2, min_docs=2, phrases=False, language="en")
    assert "ferry" in list(corpus.vocabulary)  # One document has it, in two passages.
    project = Project.create(tmp_path / "p", corpus, themery.LDA(2))
    assert "words found in fewer than 2 passages" in views.paper_methods(project).paragraph
