"""`themery fit` on a file ten times the size of IMDB."""

from pathlib import Path

import polars as pl


def write_copies(reviews: pl.DataFrame, copies: int, path: Path) -> None:
    """A CSV file of the reviews again and again, varied so that no copy repeats another.

    Each copy shuffles the sentences of every review, and takes its closing sentence from another
    review. It also respells some words, so that the vocabulary grows as an archive's does.
    """
    sentences = pl.col("text").str.split(". ")
    with path.open("wb") as file:
        for copy in range(copies):
            own = sentences.list.sample(fraction=1, shuffle=True, seed=copy)
            text = pl.concat_list(own, sentences.list.last().shuffle(copy)).list.join(". ")
            text = text.str.replace_all(r"\b([a-z]{5,}er)\b", f"${{1}}{chr(97 + copy % 26)}")
            varied = reviews.with_columns(
                id=pl.col("id") + f"/{copy}", text=text if copy else pl.col("text")
            )
            varied.write_csv(file, include_header=not copy)
