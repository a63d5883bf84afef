"""Customers' messages on three subjects, and a stand-in for a language model's server."""

import json
import random
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import themery

SUBJECTS = {
    "Lost or stolen card": [
        "I must report a lost or stolen card.",
        "Who replaces a lost or stolen card for me?",
        "My wallet is gone, so please freeze the lost or stolen card.",
    ],
    "Bank of England": [
        "What did the Bank of England decide?",
        "I read about the Bank of England and inflation.",
        "The governor spoke for the Bank of England.",
    ],
    "iPhone battery": [
        "Why is my iPhone battery so hot?",
        "The charger ruined the iPhone battery.",
        "It drains my iPhone battery.",
    ],
}


def messages(subjects=SUBJECTS, each=30):
    """Each has a sentence of its subject, and a number that keeps it from being a copy."""
    rng = random.Random(0)
    return [
        f"{rng.choice(sentences)[:-1]} ({number})."
        for sentences in subjects.values()
        for number in range(each)
    ]


def message_corpus(texts=None, **options):
    return themery.Corpus.from_texts(texts or messages(), **{"language": "en"} | options)


def estimator(n_topics=3):
    return themery.NeighbourLDA(n_topics, n_jobs=1)


def topic_of(model, word):
    (id,) = model.vocabulary.ids(word)
    return model.topic_ids[model.word_weights[:, id].argmax()]


def answer(*names):
    return json.dumps(
        {str(k): {"name": name, "description": f"About {name}."} for k, name in enumerate(names)}
    )


@contextmanager
def stand_in(*replies):
    """A server on loopback, whose `requests` are kept. The last reply is repeated.

    A reply is an answer's text; or a status, a body and headers; or None, for silence.
    """
    requests, over = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append({"path": self.path, "headers": self.headers, "body": body})
            reply = replies[min(len(requests), len(replies)) - 1]
            if reply is None:
                over.wait(30)
                return
            if isinstance(reply, str):
                reply = 200, json.dumps({"choices": [{"message": {"content": reply}}]}), {}
            status, text, headers = reply
            self.send_response(status)
            usual = {"Content-Type": "application/json", "retry-after-ms": "1"}
            for name, value in (usual | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}/v1", requests
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            over.set()
            server.shutdown()
