"""A few documents in many languages, and lemmas under simplemma's own codes."""

import pytest

import themery

TEXTS = {
    "de": "Die Fähre kam am Morgen wieder zu spät, und die Gäste mussten auf den Kapitän warten. "
    "Es war kalt im Hafen, aber niemand hat sich bei der Gesellschaft über das Wetter beschwert.",
    "en": "The ferry was late again in the morning, and the guests had to wait for the captain. "
    "It was cold in the harbour, but nobody has complained to the company about the weather.",
    "es": "El barco llegó tarde otra vez por la mañana, y los viajeros tuvieron que esperar al "
    "capitán. Hacía frío en el puerto, pero nadie se ha quejado del tiempo con la compañía.",
    "fr": "Le bateau était encore en retard ce matin, et les passagers ont dû attendre le "
    "capitaine. Il faisait froid dans le port, mais personne ne se plaint du temps pour autant.",
    "it": "Il traghetto era di nuovo in ritardo questa mattina, e gli ospiti hanno aspettato il "
    "capitano. Faceva freddo nel porto, ma nessuno si è lamentato del tempo con la compagnia.",
    "nl": "De veerboot was vanochtend weer te laat, en de gasten moesten op de kapitein wachten. "
    "Het was koud in de haven, maar niemand heeft bij het bedrijf over het weer geklaagd.",
    "ru": "Паром утром опять опоздал, и гостям пришлось долго ждать капитана. В порту было "
    "холодно, но никто не пожаловался на погоду, потому что все к ней уже привыкли.",
    "sv": "Färjan var sen igen på morgonen, och gästerna fick vänta på kaptenen i en timme. Det "
    "var kallt i hamnen, men ingen av dem har klagat hos bolaget på vädret eller på maten.",
}


def test_each_document_of_a_small_collection_may_have_its_own_language():
    corpus = themery.Corpus.from_texts(list(TEXTS.values()), min_docs=1)
    assert corpus.documents.languages.to_list() == list(TEXTS)


@pytest.mark.parametrize(
    ("language", "text", "lemmas"),
    [("no", "bilene husene", ["bil", "hus"]), ("hr", "kuće gradovi", ["kuća", "grad"])],
)
def test_lemmas_in_norwegian_and_serbo_croatian(language, text, lemmas):
    corpus = themery.Corpus.from_texts([text], language=language, lemmas=True, min_docs=1)
    assert corpus[0] == lemmas
