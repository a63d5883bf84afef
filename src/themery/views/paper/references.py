"""The works that a methods paragraph cites."""

from dataclasses import dataclass
from importlib.metadata import version

from themery.core.model import TopicModel


@dataclass(frozen=True)
class Reference:
    """An article; or, with no `volume`, a paper in the proceedings that `source` names."""

    authors: str
    year: int
    title: str
    source: str
    volume: int | None = None
    pages: str | None = None

    @property
    def _surnames(self) -> list[str]:
        return [author.partition(",")[0] for author in self.authors.split(" and ")]

    @property
    def key(self) -> str:
        return f"{self._surnames[0].lower()}{self.year}"

    @property
    def cited(self) -> str:
        """Such as "Blei and Lafferty 2007"."""
        names = self._surnames
        return f"{' and '.join(names) if len(names) < 3 else f'{names[0]} et al.'} {self.year}"

    def __str__(self) -> str:
        pages = self.pages and self.pages.replace("--", "–")
        place = ", ".join(str(each) for each in (self.source, self.volume, pages) if each)
        *others, last = self.authors.split(" and ")
        authors = f"{'; '.join(others)} and {last}" if others else last
        return f"{authors} ({self.year}). {self.title}. {place}."

    def bibtex(self) -> str:
        kind, source = ("article", "journal") if self.volume else ("inproceedings", "booktitle")
        fields = {"author": self.authors, "title": f"{{{self.title}}}", source: self.source}
        fields |= {"volume": str(self.volume or ""), "pages": self.pages or ""}
        fields["year"] = str(self.year)
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
        return f"@{kind}{{{self.key},\n{lines}}}\n"


def own_reference() -> str:
    """Themery's line in a list of references."""
    title = "Themery: a topic-modelling workbench"
    return f"The Themery project. {title}. Version {version('themery')}."


def own_bibtex() -> str:
    """Themery's entry, as CITATION.cff has it."""
    return (
        "@misc{themery,\n  author = {{The Themery project}},\n"
        "  title = {{Themery: a topic-modelling workbench}},\n"
        f"  note = {{Version {version('themery')}}},\n}}\n"
    )


_ICML = "International Conference on Machine Learning"
_BLEI_LAFFERTY = "Blei, David M. and Lafferty, John D."
LDA = Reference(
    "Blei, David M. and Ng, Andrew Y. and Jordan, Michael I.",
    2003, "Latent Dirichlet allocation", "Journal of Machine Learning Research", 3, "993--1022",
)  # fmt: skip
GIBBS = Reference(
    "Griffiths, Thomas L. and Steyvers, Mark",
    2004, "Finding scientific topics",
    "Proceedings of the National Academy of Sciences", 101, "5228--5235",
)  # fmt: skip
CORRELATED = Reference(
    _BLEI_LAFFERTY,
    2007, "A correlated topic model of Science", "The Annals of Applied Statistics", 1, "17--35",
)  # fmt: skip
STRUCTURAL = Reference(
    "Roberts, Margaret E. and Stewart, Brandon M. and Airoldi, Edoardo M.",
    2016, "A model of text for experimentation in the social sciences",
    "Journal of the American Statistical Association", 111, "988--1003",
)  # fmt: skip
DYNAMIC = Reference(_BLEI_LAFFERTY, 2006, "Dynamic topic models", _ICML, pages="113--120")
SUPERVISED = Reference(
    "McAuliffe, Jon D. and Blei, David M.",
    2007, "Supervised topic models", "Advances in Neural Information Processing Systems 20",
)  # fmt: skip
MIXTURE = Reference(
    "Nigam, Kamal and McCallum, Andrew K. and Thrun, Sebastian and Mitchell, Tom",
    2000, "Text classification from labeled and unlabeled documents using EM",
    "Machine Learning", 39, "103--134",
)  # fmt: skip
ANCHORS = Reference(
    "Arora, Sanjeev and Ge, Rong and Halpern, Yonatan and Mimno, David and Moitra, Ankur and "
    "Sontag, David and Wu, Yichen and Zhu, Michael",
    2013, "A practical algorithm for topic modeling with provable guarantees",
    _ICML, pages="280--288",
)  # fmt: skip
CLUSTERED_ERRORS = Reference(
    "Bell, Robert M. and McCaffrey, Daniel F.",
    2002, "Bias reduction in standard errors for linear regression with multi-stage samples",
    "Survey Methodology", 28, "169--181",
)  # fmt: skip
FALSE_DISCOVERIES = Reference(
    "Benjamini, Yoav and Hochberg, Yosef",
    1995, "Controlling the false discovery rate: a practical and powerful approach to multiple "
    "testing", "Journal of the Royal Statistical Society, Series B", 57, "289--300",
)  # fmt: skip

# What a model builds on, by the keys of its parts.
_OF_PARTS = {
    "assignments": (LDA, GIBBS),
    "variational": (LDA,),
    "correlation": (CORRELATED, STRUCTURAL),
    "time": (DYNAMIC,),
    "response": (SUPERVISED,),
    "mixture": (MIXTURE,),
    "anchors": (ANCHORS,),
}


def references_of(model: TopicModel) -> list[Reference]:
    """The works that this model builds on."""
    return [each for key in model.parts for each in _OF_PARTS.get(key, ())]
