"""Word boundaries in scripts that are written without spaces."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from themery.core.arrays import offsets_of, positions_in_runs
from themery.text.languages.scripts import HAN, HIRAGANA, KANA, KATAKANA, UNSPACED
from themery.text.recipe import Rules
from themery.text.tokens.token_ids import TokenIds, expanded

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


def _by_jieba(lines: str) -> str:
    import rjieba

    return " ".join(rjieba.cut(lines))


def _by_icu(lines: str) -> str:
    from icu4py.breakers import WordBreaker

    spaced = " ".join(WordBreaker(lines, "ja"))
    return _KATAKANA_SCRAP.sub("", _STEM_BEFORE_ENDING.sub(r"\1", spaced))


def _convert_in_one_call(
    runs: pl.Series, change: Callable[[str], str], separator: str
) -> pl.Series:
    """Change many strings in one call, for calls are slow."""
    return pl.Series([change(runs.str.join("\n").item())]).str.split(separator).explode()


def _words_of_runs(runs: pl.Series, chinese: bool) -> pl.Series:
    simplified = pl.repeat(False, len(runs), eager=True)
    if chinese:
        # jieba knows only Simplified Chinese, whose everyday characters are those of GB 2312.
        encodable = _convert_in_one_call(
            runs, lambda s: s.encode("gb2312", "replace").decode("gb2312"), "\n"
        )
        simplified = ~encodable.str.contains(f"[?{KANA}]")
    cut = runs.clone()
    for chosen, cutter in ((simplified, _by_jieba), (~simplified, _by_icu)):
        if chosen.any():
            cut.scatter(
                chosen.arg_true(), _convert_in_one_call(runs.filter(chosen), cutter, " \n ")
            )
    return cut.str.split(" ")


def segment(forms: TokenIds, rules: Rules, whole: pl.Series | None) -> TokenIds:
    """The forms, with each run of an unspaced script cut into words unless it is in `whole`."""
    is_run = forms.words.str.len_chars() > (_LONGEST_GIVEN_WORD if rules.spaced else 1)
    is_run &= forms.words.str.contains(f"^[{UNSPACED}]+$")
    if whole is not None:
        is_run &= ~forms.words.is_in(whole.implode())
    if not is_run.any():
        return forms
    cut = TokenIds.of(forms.words.filter(is_run), lambda runs: _words_of_runs(runs, rules.chinese))
    others = forms.words.filter(~is_run)
    mask = is_run.to_numpy()
    lengths = np.ones(len(mask), np.int64)
    lengths[mask] = cut.lengths
    offsets = offsets_of(lengths)
    ids = np.empty(offsets[-1], np.int32)
    ids[offsets[:-1][~mask]] = np.arange(len(others))
    ids[positions_in_runs(offsets, np.flatnonzero(mask))] = cut.ids + len(others)
    # A word can be in both halves of this table; respelling makes the two one.
    parts = TokenIds(pl.concat([others, cut.words], rechunk=True), ids, offsets)
    return expanded([forms], parts)


def is_spaced(sample: pl.Series) -> bool:
    """Whether Chinese, Japanese or Thai text has already been cut into words by spaces."""
    runs = sample.str.extract_all(f"[{UNSPACED}]+ ?").explode(empty_as_null=False)
    followed_by_space = runs.str.ends_with(" ")
    lengths = runs.str.len_chars() - followed_by_space
    n_texts = int(sample.str.contains(f"[{UNSPACED}]").sum())
    gaps = len(runs) - n_texts  # The last word of a text has no space after it.
    if not gaps or 2 * n_texts < len(sample):
        return False
    return int((lengths <= 4).sum()) >= 0.9 * len(runs) and followed_by_space.sum() >= 0.8 * gaps


def is_chinese_noun(character: str) -> bool:
    import rjieba

    return bool(rjieba.tag(character)[0][1] == "n")


def chinese_nouns(words: Sequence[str]) -> float:
    """From 0 to 1, how much a run of Chinese words looks like a noun phrase."""
    import rjieba

    first, last = (rjieba.tag(word)[-1][1] for word in (words[0], words[-1]))
    is_noun = last.startswith("n") or last in ("vn", "an", "eng", "j", "l", "x")
    opens_badly = len(words) > 1 and first in ("v", "d")
    is_character = len("".join(words)) == 1
    return (1.0 if is_noun else 0.7) * (0.6 if opens_badly else 1) * (0.25 if is_character else 1)
