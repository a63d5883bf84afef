"""A stream's results: rows to a file or standard output, and its rising words as notes."""

import sys
from typing import Any

from themery.cli.terminal import note, show
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.views.appending import GrowingFile, encoded, has_content
from themery.views.tables import documents_table


class Results:
    """The `Listener` of `themery stream`."""

    def __init__(self, file: GrowingFile | None, with_text: bool) -> None:
        self._file = file
        self._with_text = with_text
        self._has_header = False

    def note(self, message: str) -> None:
        note(message)

    def mark(self) -> Any:
        return self._file and self._file.mark()

    def rewind(self, mark: Any) -> None:
        if self._file:
            self._file.rewind(mark)

    def write(self, arrived: TopicModel, corpus: Corpus) -> None:
        table = documents_table(arrived, corpus, with_text=self._with_text)
        # A name changes as the stream learns, and a file that is resumed must keep its columns.
        table = table.drop("main_topic", "main_share")
        if self._file:
            self._file.append(table)
            return
        content = encoded(table, ".csv", not (self._has_header or has_content(sys.stdout.buffer)))
        if sys.stdout.isatty():
            show(content.decode().removesuffix("\n"))
        else:
            sys.stdout.buffer.write(content)
        sys.stdout.flush()
        self._has_header = True

    def rose(self, n_documents: int, topic: int, label: str, words: list[str]) -> None:
        note(f"At {n_documents:,}, rising in topic {topic} ({label}): {', '.join(words)}")
