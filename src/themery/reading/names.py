"""Column names: comparing them, and the ones that people give to each role."""

import re
import unicodedata
from collections.abc import Iterable


def name_key(name: str) -> str:
    """Equal for names that differ only in case, spaces, underscores or hyphens."""
    return re.sub(r"[\s_\-\ufeff]+", "", unicodedata.normalize("NFKC", name).casefold())


def _keys(names: str) -> tuple[str, ...]:
    return tuple(map(name_key, names.split()))


MAIN_TEXT_NAMES = _keys("text texts full_text texte texto testo tekst текст 文本 正文 本文")
TEXT_NAMES = MAIN_TEXT_NAMES + _keys(
    "body content contents document documents doc review reviews review_text comment comments "
    "message messages post posts tweet tweets article articles abstract abstracts description "
    "answer answers response responses feedback speech transcript sentence sentences paragraph "
    "passage narrative summary note notes selftext inhalt kommentar contenu commentaire "
    "contenido comentario отзыв 内容 评论"
)
# In order of preference.
ID_NAMES = _keys("id doc_id document_id text_id identifier uuid guid")
LIKELY_ID_NAMES = _keys(
    "id_str post_id tweet_id review_id comment_id message_id article_id response_id record_id "
    "row_id ticket_id paper_id pmid doc_name 编号"
)
DATE_NAMES = _keys(
    "date datetime timestamp created_at created created_utc published published_at "
    "publication_date pub_date posted posted_at datum fecha дата 日期 日付"
)
YEAR_NAMES = _keys("year publication_year jahr année año год 年 年份")
_OTHER_NAMES = _keys("title label author category")

KNOWN_NAMES = frozenset(
    TEXT_NAMES + ID_NAMES + LIKELY_ID_NAMES + DATE_NAMES + YEAR_NAMES + _OTHER_NAMES
)


def find_name(wanted: str, names: Iterable[str]) -> str | None:
    """The name that is `wanted` exactly, or else apart from case and spaces."""
    matches = [name for name in names if name_key(name) == name_key(wanted)]
    return wanted if wanted in matches else next(iter(matches), None)


def distinct_names(names: Iterable[str]) -> list[str]:
    """Trimmed names, with a number for each that is blank or repeated."""
    result: dict[str, None] = {}
    for position, given in enumerate(names, 1):
        name = given.strip() or f"column {position}"
        if re.fullmatch(r"\*|\^.*\$", name, re.DOTALL):
            name = f"column {name}"  # Polars takes such a name for a pattern.
        while name in result:
            name = f"{name} {position}"
        result[name] = None
    return list(result)
