"""What counts as a word, in each script and under each way of typing it."""

import unicodedata

import pytest

from themery.text import from_texts


def words(text, language="en", **options):
    return from_texts([text], language=language, **options).tokens(0)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("hi", "विद्यार्थियों क्षेत्रीय राष्ट्रपति"),
        ("ta", "தமிழ்நாடு பள்ளிக்கூடம் விவசாயிகள்"),
        ("si", "ශ්\u200dරී ලංකාව ක්\u200dරිකට් ජනාධිපති"),
        ("ar", "المدرسة الحكومة الاقتصاد"),
        ("fa", "دانشگاه\u200cها کتابخانه"),
        ("vi", "trường học nghiên cứu"),
    ],
)
def test_words_keep_their_marks_and_joiners(language, text):
    assert words(text, language) == text.split()


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("酒店的房间很干净，服务也不错。", "zh", {"酒店", "房间", "干净", "服务"}),
        ("這家飯店的房間很乾淨，服務也不錯。", "zh", {"飯店", "房間", "服務"}),
        ("東京の大学で経済を勉強しています。", "ja", {"東京", "大学", "経済", "勉強"}),
        ("リポジトリからパッケージを取得します。", "ja", {"リポジトリ", "パッケージ", "取得"}),
        ("รัฐบาลประกาศนโยบายเศรษฐกิจและน้ำ", "th", {"รัฐบาล", "นโยบาย", "เศรษฐกิจ", "น้ำ"}),
    ],
)
def test_unspaced_scripts_are_segmented_with_no_settings(text, language, expected):
    corpus = from_texts([text])
    assert corpus.documents.languages.to_list() == [language]
    assert expected <= set(corpus.tokens(0))


def test_a_single_chinese_character_is_kept_only_as_a_noun():
    assert words("我的猫很好", "zh") == ["猫"]


def test_chinese_that_is_already_cut_stays_as_it_is():
    texts = ["性价比高 酒店 房间 位置", "手机 屏幕 电池 差", "markets stocks bonds"]
    corpus = from_texts(texts, language=["zh", "zh", "en"])
    assert [corpus.tokens(row) for row in range(3)] == [text.split() for text in texts]


@pytest.mark.parametrize(
    ("language", "typed", "plain"),
    [
        ("fr", unicodedata.normalize("NFD", "Café élève"), "café élève"),
        ("en", "ＣＯＭＰＵＴＥＲ ﬁnance", "computer finance"),
        ("en", "inter\u00adna\u00adtional \ufeffnews", "international news"),
        ("en", "O’Brien’s o`clock", "o'brien o'clock"),
        ("en", "İstanbul", "istanbul"),
        ("tr", "İSTANBUL'DA IRMAK I\u0307zmir", "istanbul ırmak izmir"),
        ("el", "ΚΟΣΜΟΣ", "κοσμος"),
        ("ru", "Ёлка", "елка"),
        ("ar", "مَدْرَسَة كتـــاب", "مدرسة كتاب"),
        ("ja", "ﾊﾟｯｹｰｼﾞ", "パッケージ"),
        ("ko", "학교에서 학교를 학생들이", "학교 학교 학생"),
        ("en", "cats\u00a0dogs\u3000birds\x00fish", "cats dogs birds fish"),
    ],
)
def test_ways_of_typing_a_word_are_one_word(language, typed, plain):
    assert words(typed, language) == plain.split()


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "I've said we don't, they'll shouldn’t've; John's dog", "john dog"),
        ("en", "we do n't think it 's don t ve ll", "think"),
        ("fr", "L'école qu’il d'abord jusqu'à l’été", "école abord"),
        ("it", "dell'acqua l'isola", "acqua isola"),
        ("en", "read https://example.org/a_b?c=d&e, WWW.site.de/x or news.bbc.com/story", "read"),
        ("en", "write to first.last+tag@mail.example.co.uk today", "write today"),
        ("en", 'fine<br /><br />film <a href="x y" class=big>link</a>', "fine film link"),
        ("en", "salt &amp; pepper &amp;amp; caf&eacute; don&#39;t &lt;br&gt;", "salt pepper café"),
        ("en", "<style>body {color: red}</style><!-- hidden -->shown", "shown"),
        ("en", "price <cost and value> profit", "price cost value profit"),
        ("en", "U.S. mp3 C++ 1999 3.5 21st x 🙂 ---", "u.s. mp3 c++"),
        ("en", "kept " + "M" + "AX>'" * 15 + " " + "z" * 70, "kept"),
        ("zh", "详情http://example.com/a酒店", "详情 酒店"),
    ],
)
def test_clitics_addresses_and_markup_leave_no_scraps(language, text, expected):
    assert words(text, language) == expected.split()


def test_english_stop_words_are_function_words_only():
    content = "computer research system information work world state problem"
    assert words(f"the {content} of which they would") == content.split()


@pytest.mark.parametrize(
    ("language", "text", "content"),
    [
        ("ms", "Kerajaan dan polis tidak akan ke mahkamah", "kerajaan polis mahkamah"),
        ("sv", "Ett beslut som både vänster och höger vill ha", "beslut vänster höger"),
        ("no", "Folk som ikke har makt eller arbeid", "folk makt arbeid"),
        ("bg", "Всеки има глас и живот", "глас живот"),
        ("ur", "حکومت نے اس کا فیصلہ نہیں کیا", "حکومت فیصلہ"),
    ],
)
def test_stop_words_leave_the_subject_and_take_the_rest(language, text, content):
    assert words(text, language) == content.split()


def test_lemmas():
    assert words("The mice were running in the Cities", lemmas=True) == ["mouse", "run", "city"]
    assert words("Die Häuser und Kinder", "de", lemmas=True) == ["haus", "kind"]
    assert "no dictionary forms (lemmas) for Thai" in " ".join(
        from_texts(["รัฐบาล"], lemmas=True).notes
    )
