"""Word boundaries in scripts that are written without spaces."""

import re
from functools import cache

import polars as pl

from themery.text.scripts import HAN, HIRAGANA, KATAKANA, UNSPACED

# In text that came already cut into words, a run this short is a word.
_LONGEST_GIVEN_WORD = 7
_PARTICLES = "は|が|を|に|の|で|と|も|へ|や|から|まで|より|など|だ|です|する|し[たてま]?|さ|な"
# ICU cuts a verb's stem from its ending, and a loanword that it does not know into scraps.
_STEM_BEFORE_ENDING = re.compile(
    rf"(?<!\S)([{HAN}]) (?!(?:{_PARTICLES}|[にでと]\S+)(?!\S))(?=[{HIRAGANA}])"
)
_KATAKANA_SCRAP = re.compile(
    rf"(?<=[{KATAKANA}]) (?=[{KATAKANA}]{{1,2}}(?!\S))"
    rf"|(?:(?<=(?<!\S)[{KATAKANA}])|(?<=(?<!\S)[{KATAKANA}]{{2}})) (?=[{KATAKANA}])"
)


@cache
def _not_simplified() -> str:
    """A pattern for any character outside GB 2312, the everyday Simplified set."""
    codes = bytes(b for row in range(0xB0, 0xF8) for cell in range(0xA1, 0xFF) for b in (row, cell))
    return f"[^{codes.decode('gb18030')}]"


def _by_jieba(lines: str) -> str:
    import rjieba

    return " ".join(rjieba.cut(lines))


def _by_icu(lines: str) -> str:
    from icu4py.breakers import WordBreaker

    spaced = " ".join(WordBreaker(lines, "ja"))
    return _KATAKANA_SCRAP.sub("", _STEM_BEFORE_ENDING.sub(r"\1", spaced))


def segment(forms: pl.Series, language: str, spaced: bool) -> pl.Series:
    """The words of each form, as lists. Only a run of an unspaced script has more than one."""
    runs = forms.str.contains(f"^[{UNSPACED}]")
    runs &= forms.str.len_chars() > (_LONGEST_GIVEN_WORD if spaced else 1)
    simplified = runs & (language != "ja" and ~forms.str.contains(_not_simplified()))
    cut = forms.clone()
    for chosen, cutter in ((simplified, _by_jieba), (runs & ~simplified, _by_icu)):
        if chosen.any():
            lines = cutter(forms.filter(chosen).str.join("\n").item())
            cut.scatter(chosen.arg_true(), pl.Series([lines]).str.split(" \n ").explode())
    return cut.str.split(" ")


def is_spaced(sample: pl.Series) -> bool:
    """Whether Chinese, Japanese or Thai text has already been cut into words by spaces."""
    runs = sample.str.extract_all(f"[{UNSPACED}]+ ?").explode(empty_as_null=False)
    followed_by_space = runs.str.ends_with(" ")
    lengths = runs.str.len_chars() - followed_by_space
    # The last word of a text has no space after it.
    gaps = len(runs) - int(sample.str.contains(f"[{UNSPACED}]").sum())
    short = int((lengths <= 4).sum()) >= 0.9 * len(runs)
    return gaps > 0 and short and int(followed_by_space.sum()) >= 0.8 * gaps


def is_chinese_noun(character: str) -> bool:
    import rjieba

    return bool(rjieba.tag(character)[0][1] == "n")
