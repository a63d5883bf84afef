"""The files that the manual's examples name, made up from a few themes."""

import gzip
import mailbox
import random
import shutil
from contextlib import chdir, closing
from datetime import date
from pathlib import Path

import docx
import polars as pl

from tests.drawn import drawn_folder
from themery import Project
from themery.cli import run

THEMES = [
    "space orbit nasa shuttle launch rocket moon satellite",
    "hockey goal season league playoff skater coach arena",
    "encryption key privacy cipher chip secret algorithm phone",
    "tax budget deficit spending revenue tariff steel inflation",
    "dollar currency yen bank exchange rate gold euro",
    "market trading stock shares index investor broker profit",
    "students school teacher college lesson campus exam panama",
    "soviet russian moscow kremlin treaty missile summit plane",
    "hospital doctors nurse patient clinic vaccine illness chat",
    "corn drought farmer harvest wheat cattle soil barley",
]
CHINESE = ["手机 电话 隐私 密码 芯片 秘密", "医院 医生 护士 病人 疫苗 诊所"]
TRANSLATIONS = (
    "mobile phone privacy cipher chip secret hospital doctors nurse patient vaccine clinic"
)


def posts(count, seed):
    rng, rows = random.Random(seed), range(count)
    pairs = [(row % len(THEMES), rng.randrange(len(THEMES))) for row in rows]
    words = [3 * THEMES[first].split() + THEMES[second].split() for first, second in pairs]
    return pl.DataFrame(
        {
            "id": [f"{seed}-{row}" if row or seed else "DOC" for row in rows],
            "date": [date(2019 + row % 6, 1 + row % 11, 1) for row in rows],
            "party": [("Whig", "Tory")[first % 2] for first, _ in pairs],
            "region": [rng.choice(["North", "South", "West"]) for _ in rows],
            "rating": [1 + first // 2 for first, _ in pairs],
            "text": [" and the ".join(rng.choices(choices, k=30)) + "." for choices in words],
        }
    )


def news():
    """English, Chinese and French, with the page that translations share."""
    rng, english = random.Random(0), [THEMES[2], THEMES[8]]
    french = ["chat clé puce secret téléphone chiffre", "hôpital médecin malade vaccin soin lit"]
    sides = (("en", english, " and "), ("zh", CHINESE, "，"), ("fr", french, " et "))
    rows = [
        (page, code, glue.join(rng.choices(themes[page % 2].split(), k=20)))
        for code, themes, glue in sides
        for page in range(40)
    ]
    return pl.DataFrame(rows, ["page", "lang", "text"], orient="row")


def speeches():
    """A speech a year from each of 12 countries in 3 blocs, which differ in their themes."""
    rng, rows = random.Random(0), []
    for country in range(12):
        for year in range(1990, 2010):
            themes = [THEMES[country % 3], *rng.sample(THEMES, 3)]
            words = rng.choices(" ".join(themes).split(), k=40)
            rows.append(
                (f"C{country}", ("East", "South", "West")[country % 3], year, " ".join(words))
            )
    return pl.DataFrame(rows, ["country", "bloc", "year", "text"], orient="row")


def write_mail(path, texts):
    path.parent.mkdir()
    with closing(mailbox.mbox(path)) as box:
        for number, text in enumerate(texts):
            box.add(f"From: list@example.org\nSubject: Note {number}\n\n{text}\n")


def write_files(folder):
    with chdir(folder):
        collection = posts(300, 0)
        collection.write_csv("posts.csv")
        collection.write_parquet("ap.parquet")
        opinions = collection.select("region", liked="text", disliked=pl.col("text").reverse())
        opinions.write_csv("opinions.csv")
        for seed, name in enumerate(("today", "new"), 1):
            posts(20, seed).write_csv(f"{name}.csv")
        speeches().write_parquet("un.parquet")
        write_mail(Path("dump/posts.mbox"), [*collection["text"][:99], "Key escrow is back."])
        for name in ("news", "manual"):
            news().write_csv(f"{name}.csv")
        pairs = zip(" ".join(CHINESE).split(), TRANSLATIONS.split(), strict=True)
        entries = "".join(f"{zh} {zh} [ci2] /{en}/\n" for zh, en in pairs)
        Path("cedict.txt.gz").write_bytes(gzip.compress(entries.encode()))
        drawn_folder(Path("photos"), 24)
        drawn_folder(Path("new-photos"), 3, 1, captions=False)
        document = docx.Document()
        document.add_paragraph(collection["text"][3])
        document.save("new.docx")
        assert run(["fit", "posts.csv", "-k", "10"]) == 0
        assert run(["export-mallet", "posts.themery", "-o", "state.gz"]) == 0
        shutil.copytree("posts.themery", "bills.themery")
        for row in range(12):
            Project.open("bills.themery").labels.assign(*collection.select("id", "party").row(row))
