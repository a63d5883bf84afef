"""Small corpora that several test files share."""

from itertools import product

import numpy as np

SENTENCES = {
    "ar": "ذهب الطلاب إلى المدرسة في الصباح مع المعلم من أجل الامتحان",
    "de": "Die Kinder gehen mit dem Lehrer in die Schule, weil sie eine Prüfung haben.",
    "el": "Οι μαθητές πηγαίνουν στο σχολείο με τον δάσκαλο για την εξέταση.",
    "en": "The children walk to the school with their teacher because they have an exam.",
    "es": "Los niños van a la escuela con el maestro porque tienen un examen.",
    "fa": "کودکان با معلم خود به مدرسه می‌روند و در آنجا امتحان را پاسخ می‌دهند",
    "fr": "Les enfants vont à l'école avec le professeur parce qu'ils ont un examen.",
    "hi": "बच्चे अपने शिक्षक के साथ स्कूल जाते हैं क्योंकि उनकी परीक्षा है",
    "ja": "子供たちは試験があるので先生と学校に行きます。",
    "ko": "아이들은 시험이 있기 때문에 선생님과 함께 학교에 갑니다 그리고 공부합니다",
    "ru": "Дети идут в школу вместе с учителем, потому что у них сегодня экзамен.",
    "si": "ළමයින් ගුරුවරයා සමඟ විභාගය සඳහා පාසලට යති",
    "sw": "Watoto wanaenda shuleni pamoja na mwalimu wao kwa sababu wana mtihani.",
    "ta": "மாணவர்கள் மற்றும் ஆசிரியர் ஒரு தேர்வுக்காக பள்ளிக்கு செல்கிறார்கள்",
    "th": "เด็กไปโรงเรียนกับครูเพราะมีการสอบ",
    "tr": "Çocuklar bir sınav için öğretmenleri ile birlikte okula gidiyor ve çok çalışıyor.",
    "vi": "Các em học sinh đến trường cùng với thầy giáo vì họ có một kỳ thi.",
    "zh": "孩子们因为有考试，所以和老师一起去学校。",
}
NOUNS = [
    "".join(parts) for parts in product("bdgkmpt", "aiu", "lnr", "eo", "fsvz", ["ak", "im", "ul"])
]


def prose(n_docs=200, extra=(), seed=0):
    """English-looking documents of made-up nouns; each of `extra` is in every fifth."""
    rng, texts = np.random.default_rng(seed), []
    for row in range(n_docs):
        clauses = [f"The {a} is with {b} {c}." for a, b, c in rng.choice(NOUNS, (10, 3))]
        clauses += [f"It was {phrase}." for n, phrase in enumerate(extra) if (row + n) % 5 == 0]
        texts.append(" ".join(clauses))
    return texts


def all_tokens(corpus):
    return [corpus.tokens(row) for row in range(len(corpus))]
