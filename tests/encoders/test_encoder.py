"""Encoders, with a tiny BERT of random weights in place of a published one."""

import json
import runpy
import sys

import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy.special import erf, softmax
from sklearn.metrics import adjusted_rand_score

import themery
from themery.core.errors import InputError, SettingError
from themery.encoders import Encoder, corpora, hub
from themery.encoders import encoder as encoders
from themery.project.scripts import script_of

pytest.importorskip("onnxruntime")

THEMES = [["cat", "dog", "pup", "fur", "paw", "vet"], ["tax", "law", "act", "fee", "court", "fine"]]
WORDS = ["[UNK]", *THEMES[0], *THEMES[1]]
WIDTH, HEADS, LAYER = 32, 2, "encoder.layer.0."


def texts(count, seed=0, themes=THEMES):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(themes[row % 2], rng.integers(3, 7))) for row in range(count)]


def tiny_weights():
    rng, weights = np.random.default_rng(0), {}
    for name, rows in {"word": len(WORDS), "position": 128, "token_type": 2}.items():
        scale = 1 if name == "word" else 0.1
        weights[f"embeddings.{name}_embeddings.weight"] = rng.normal(0, scale, (rows, WIDTH))
    roles = [f"attention.self.{role}" for role in ("query", "key", "value")]
    for name in (*roles, "attention.output.dense", "intermediate.dense", "output.dense"):
        weights[f"{LAYER}{name}.weight"] = rng.normal(0, 0.2, (WIDTH, WIDTH))
        weights[f"{LAYER}{name}.bias"] = rng.normal(0, 0.2, WIDTH)
    for name in ("embeddings", f"{LAYER}attention.output", f"{LAYER}output"):
        weights[f"{name}.LayerNorm.weight"] = rng.normal(1, 0.2, WIDTH)
        weights[f"{name}.LayerNorm.bias"] = rng.normal(0, 0.2, WIDTH)
    return {name: values.astype(np.float32) for name, values in weights.items()}


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "tiny"
    path.mkdir()
    save_file(tiny_weights(), path / "model.safetensors")
    config = {"model_type": "bert", "hidden_act": "gelu", "layer_norm_eps": 1e-12}
    config |= {"hidden_size": WIDTH, "num_attention_heads": HEADS, "num_hidden_layers": 1}
    (path / "config.json").write_text(json.dumps(config))
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    tokenizer = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "Whitespace"}}
    tokenizer["model"] = {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"}
    (path / "tokenizer.json").write_text(json.dumps(tokenizer))
    return path


def textbook_vector(text):
    weights, pieces = tiny_weights(), [WORDS.index(word) for word in text.split()]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    def dense(x, name):
        return x @ weights[f"{LAYER}{name}.weight"].T + weights[f"{LAYER}{name}.bias"]

    x = weights["embeddings.word_embeddings.weight"][pieces]
    x = x + weights["embeddings.position_embeddings.weight"][: len(pieces)]
    x = norm(x + weights["embeddings.token_type_embeddings.weight"][0], "embeddings")
    roles = [dense(x, f"attention.self.{role}") for role in ("query", "key", "value")]
    heads = zip(*(np.hsplit(role, HEADS) for role in roles), strict=True)
    attended = np.hstack([softmax(q @ k.T / np.sqrt(WIDTH / HEADS), 1) @ v for q, k, v in heads])
    x = norm(x + dense(attended, "attention.output.dense"), f"{LAYER}attention.output")
    wide = dense(x, "intermediate.dense")
    wide = wide * (1 + erf(wide / np.sqrt(2))) / 2
    vector = norm(x + dense(wide, "output.dense"), f"{LAYER}output").mean(0)
    return vector / np.linalg.norm(vector)


def test_vectors_are_berts(folder):
    expected = [textbook_vector(text) for text in texts(20)]
    assert (Encoder(folder).encode(texts(20)) * expected).sum(1).min() > 0.999


def test_a_vector_depends_on_no_other_text_and_no_thread(folder):
    encoder, given = Encoder(folder), [*texts(200), "", "cat " * 5000, *texts(3)]
    alone = np.concatenate([encoder.encode([text], 1) for text in given])
    assert np.array_equal(encoder.encode(given, 3), alone)
    assert encoder.encode([]).shape == (0, WIDTH)


def test_a_project_keeps_its_encoder_for_new_documents_and_scripts(folder, tmp_path, monkeypatch):
    estimator = themery.NeighbourLDA(2, encoder=folder)
    themery.Project.create(tmp_path / "p", themery.Corpus.from_texts(texts(60)), estimator)
    project, encoder = themery.Project.open(tmp_path / "p"), Encoder(folder)
    assert project.model.settings["encoder"] == project.corpus.documents.encoder == encoder.name
    assert np.allclose(estimator.transform(texts(60)), project.model.doc_topic, atol=1e-5)
    assert np.array_equal(project.infer(texts(4, 1)).corpus.vectors, encoder.encode(texts(4, 1)))
    project.add(texts(4, 1))
    assert np.array_equal(project.corpus.vectors, encoder.encode(texts(60) + texts(4, 1)))

    (tmp_path / "script.py").write_text(script_of(project))
    monkeypatch.setattr(sys, "argv", ["script.py", str(tmp_path / "again")])
    runpy.run_path(str(tmp_path / "script.py"))  # It exits if the model differs.

    (folder / "config.json").write_text((folder / "config.json").read_text() + " ")
    with pytest.raises(InputError, match="has changed since"):
        project.infer(["cat"])


class Translator:
    """Knows each word's theme in two languages, and gives the language away as well."""

    english = THEMES
    russian = (["кошка", "собака", "щенок", "лапа"], ["налог", "закон", "штраф", "судья"])

    def encode(self, given):
        rows = []
        for text in given:
            words = text.split()
            themes = [{*one, *other} for one, other in zip(self.english, self.russian, strict=True)]
            shares = [np.mean([word in theme for word in words]) for theme in themes]
            noise = np.random.default_rng(list(text.encode())).normal(0, 0.1, 8)
            rows.append([*shares, 2 * text.isascii(), 2 * (not text.isascii()), *noise])
        return rows


@pytest.mark.filterwarnings("error:This model keeps the languages apart")
def test_languages_share_topics_with_an_encoder():
    given = texts(80) + texts(80, themes=Translator.russian)
    corpus = themery.Corpus.from_texts(given, language=["en"] * 80 + ["ru"] * 80, phrases=False)
    assert corpora.default_for(corpus) == hub.MULTILINGUAL
    assert corpora.default_for(themery.Corpus.from_texts(texts(9), language="en")) == hub.ENGLISH
    model = themery.NeighbourLDA(2, encoder=Translator()).fit(corpus).model_
    assert adjusted_rand_score(np.arange(160) % 2, model.main_topics) == 1
    pets = int(model.main_topics[0])
    for language, words in {"en": THEMES[0], "ru": Translator.russian[0]}.items():
        assert set(model.top_words(pets, 4, language=language)) <= set(words)
    assert model.languages.codes == ["en", "ru"]


def test_an_own_object_must_be_shown_again_in_another_process(monkeypatch):
    estimator = themery.NeighbourLDA(2, encoder=Translator()).fit(texts(40))
    monkeypatch.setattr(encoders, "_own_objects", {})
    with pytest.raises(SettingError, match="your own Translator"):
        estimator.transform(["cat"])
    Encoder(Translator())
    assert estimator.transform(["cat"]).shape == (1, 2)


def test_what_is_no_encoder_is_refused(folder, tmp_path):
    with pytest.raises(SettingError, match="There is no folder nowhere"):
        Encoder("nowhere")
    with pytest.raises(InputError, match="not an encoder"):
        Encoder(tmp_path)
    with pytest.raises(SettingError, match="themery encoder some/model"):
        Encoder("some/model", download=False)
    with pytest.raises(SettingError, match="came with vectors"):
        brought = themery.Corpus.from_texts(texts(9), vectors=np.eye(9))
        themery.NeighbourLDA(2, encoder=folder).fit(brought)
    Encoder(folder).save(tmp_path / "copy")
    (tmp_path / "copy" / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="cannot run the encoder"):
        Encoder(tmp_path / "copy").encode(["cat"])


def test_no_network_is_explained(monkeypatch):
    def unreachable(*_, **__):
        raise OSError("Name or service not known")

    monkeypatch.setattr("huggingface_hub.HfApi.model_info", unreachable)
    with pytest.raises(InputError, match=r"could not be downloaded.*-o FOLDER"):
        Encoder("some/model")
