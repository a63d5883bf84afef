"""The little grammar that finding noun phrases needs. A language without any still has phrases."""

from typing import NamedTuple


class Grammar(NamedTuple):
    """Function words, spelt as `fold` spells them, with spaces between.

    Attributes:
        joiner: What stands between two phrases, with its spaces.
        articles: Words that open a noun phrase, such as articles and possessives.
        prepositions: Other words after which a noun phrase is likely.
        links: Words that may stand inside a noun phrase.
        modifiers: Common verbs, adjectives and adverbs, which make a poor end to a name.
        vague: Nouns that say little with no other word.
        poor_endings: A pattern for words that are seldom nouns, or not in the case of a name.
        comma: What stands between the first two of three phrases.
    """

    joiner: str = ", "
    articles: str = ""
    prepositions: str = ""
    links: str = ""
    modifiers: str = ""
    vague: str = ""
    poor_endings: str = ""
    comma: str = ", "


_GRAMMARS = {
    "en": Grammar(
        " and ",
        "a an the my your his her its our their this these those any some no every each another",
        "of in on for with about from by at into against between under over without through",
        "of the and or for in on to with against",
        "take takes taking took taken know knew think thought want wanted need use used using see "
        "seen saw tell told try tried trying give given come came look find found keep put mean "
        "fell rose ask asked called "
        "provide provides amend amends require requires establish establishes "
        "right good better best bad worse worst great old new long big small little high low wrong "
        "different certain available possible boring interesting funny real sure important "
        "first last next early earlier later today tonight yesterday recently currently",
        "way ways thing things time times item items stuff people year years day days part kind "
        "example fact number percent million billion purposes title section article "
        "course lot thanks problem question week month inc corp co ltd mr etc person "
        "point thank sort means cent cents inch inches mile miles feet",
        r"\w{2}(?:[^e]ed|[^ip]ly|ous|ful|ical|ional|[^t]able)$",
    ),
    "de": Grammar(
        " und ",
        "der die das des dem den ein eine einer eines einem einen mein meine ihr ihre ihren ihrem "
        "sein seine unser unsere diese dieser dieses diesem keine jede jeder",
        "von vom im in mit für auf aus bei beim zum zur über nach gegen durch unter am an",
        "der des von und oder für im in mit zur gegen",
        vague="beispiel fall jahr jahre jahren zeit teil art weise ding dinge",
    ),
    "es": Grammar(
        " y ",
        "el la los las un una unos unas mi mis su sus este esta estos estas nuestro nuestra",
        "de del al en con por sobre entre contra sin",
        "de del la las los el y o en para con contra",
        vague="ejemplo caso año años tiempo vez veces parte forma cosa cosas",
    ),
    "fr": Grammar(
        " et ",
        "le la les un une des mon ma mes son sa ses ce cet cette ces notre nos votre vos leur",
        "de du au aux en dans sur avec par entre contre sans",
        "de du des la le les et ou à au aux en pour contre",
        vague="exemple cas an ans année années temps fois partie manière chose choses",
    ),
    "it": Grammar(
        " e ",
        "il lo la i gli le un uno una mio mia suo sua questo questa questi queste",
        "di del dello della dei degli delle al alla ai in nel nella nei con su sul sulla tra da",
        "di del dello della dei degli delle e o a al alla in per da",
    ),
    "pt": Grammar(
        " e ",
        "o a os as um uma meu minha seu sua este esta esse essa",
        "de do da dos das em no na nos nas ao com por pelo pela sobre entre contra sem",
        "de do da dos das e ou em no na para com",
    ),
    "nl": Grammar(
        " en ",
        "de het een mijn hun onze deze dit",
        "van in op voor met over uit bij aan door tegen",
        "van de het en of voor in op met",
    ),
    "sv": Grammar(" och ", "en ett min sin", "av i på för med om från", "av och i för på"),
    "no": Grammar(" og ", "en et ei min sin", "av i på for med om fra", "av og i for på"),
    "da": Grammar(" og ", "en et min sin", "af i på for med om fra", "af og i for på"),
    "ru": Grammar(
        " и ",
        "",
        "в на с для о об из по от к при",
        "и в на с для по",
        "год году года годах лет время времени",
        r"\w{3}(?:[еиюя]т|ся|сь|ть|[аяи]л[аио]?|[ая]х|[ео][вмй]|[ая]ми?|ого|ых|ую|ии|[ую])$",
    ),
    "zh": Grammar(
        "与",
        "",
        "的 个 在 对",
        "的",
        vague="东西 感觉 时间 情况 问题 图 组图 图文 快讯",
        comma="、",
    ),
    "ja": Grammar("と", "", "の", "の", comma="、"),
    "ko": Grammar(" 및 "),
    "th": Grammar("และ", comma=" "),
    "ar": Grammar(" و", comma=" و"),
}
PLURAL_IN_S = ("en", "es", "fr", "pt")
WITH_CASES = ("cs", "el", "fi", "hr", "hu", "pl", "ru", "sk", "tr", "uk")
_AND = {
    "bg": "и", "ca": "i", "cs": "a", "el": "και", "fa": "و", "fi": "ja", "hi": "और", "hr": "i",
    "hu": "és", "id": "dan", "ms": "dan", "pl": "i", "ro": "și", "si": "සහ", "sk": "a",
    "sw": "na", "ta": "மற்றும்", "tr": "ve", "uk": "і", "ur": "اور", "vi": "và",
}  # fmt: skip


def grammar_of(language: str) -> Grammar:
    """What is known of a language, which may be nothing."""
    if language in _AND:
        return Grammar(f" {_AND[language]} ", links=_AND[language])
    return _GRAMMARS.get(language, Grammar())
