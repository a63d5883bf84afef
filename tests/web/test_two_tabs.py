"""Two tabs, random actions and a bad connection, against a record of what reached the disk."""

import random
from dataclasses import dataclass, field
from itertools import count

import pytest

from tests.web.serving import settled
from tests.web.tabs import name_field, refusals
from themery.labelling.ledger import describe
from themery.project.label_log import LabelLog
from themery.store import Store

ROUNDS = 6
FATES = ["arrives"] * 3 + ["late", "late", "twice", "lost", "reply lost"]
# What the user is looking at, in the very instant of a gesture.
WATCH = """for (const type of ["click", "submit"]) addEventListener(type, () => {
  const [current, undo] = ["current", "undo"].map((id) => document.getElementById(id));
  window.seen = { document: current?.textContent, undo: undo.dataset.tip };
}, true)"""


@pytest.fixture
def saved(monkeypatch):
    """Each change as it is written, in words."""
    record, commit, move_head, append = [], Store.commit, Store.move_head, LabelLog.append

    def committing(store, model, action, *rest, **options):
        number = commit(store, model, action, *rest, **options)
        record.append(action["text"])
        return number

    def moving(store, step, base):
        revision = move_head(store, step, base)
        record.append(f"Undo: {revision.action['text']}")
        return revision

    def appending(log, event):
        state = append(log, event)
        is_undo = event["action"] == "undo"
        record.append(f"Undo: {describe(state.undone[-1])}" if is_undo else describe(event))
        return state

    monkeypatch.setattr(Store, "commit", committing)
    monkeypatch.setattr(Store, "move_head", moving)
    monkeypatch.setattr(LabelLog, "append", appending)
    return record


@dataclass
class Gesture:
    """`means` is the change that the user asked for, and `called` what a refusal must mention."""

    means: str
    called: str


@dataclass
class User:
    page: object
    rng: random.Random
    names: object
    gestures: list = field(default_factory=list)
    late: list = field(default_factory=list)
    is_shaky: bool = False

    def carry(self, route):
        is_at_risk = self.is_shaky and route.request.method == "POST"
        fate = self.rng.choice(FATES) if is_at_risk else "arrives"
        if fate in ("twice", "reply lost"):
            route.fetch()
        if fate == "late":
            self.late.append(route)
        elif fate.endswith("lost"):
            route.abort()
        else:
            route.fallback()

    def name_a_topic(self):
        name = next(self.names)
        # Each gesture of a round has a topic to itself: a second name would replace the first.
        topic = (self.rng.randrange(3) if not self.gestures else self.topic + 1) % 3
        self.topic = topic
        name_field(self.page, topic).fill(name)
        self.page.keyboard.press(self.rng.choice(["Enter", "Tab"]))
        return Gesture(f"Name topic {topic} “{name}”", name)

    def refine(self):
        self.page.get_by_role("button", name="Refine").dblclick()
        return Gesture("Refine for 200 sweeps", "Refine")

    def type_a_label(self):
        name = next(self.names)
        self.page.get_by_label("New label").fill(name)
        self.page.keyboard.press("Enter")
        return Gesture(f"label {self.page.evaluate('seen.document')} as {name}", name)

    def click_a_label(self):
        self.page.locator("#label-1").click(delay=self.rng.choice([0, 30]))
        document = self.page.evaluate("seen.document")
        self.page.mouse.down(click_count=2)
        self.page.mouse.up(click_count=2)
        return Gesture(f"label {document} as First", "First")

    def undo(self):
        self.page.locator("#undo").click()
        return Gesture(self.page.evaluate("seen.undo"), "Undo")

    def calm_down(self):
        self.is_shaky = False
        while self.late:
            self.late.pop().fallback()
        settled(self.page)

    def answer(self, offer):
        while (buttons := refusals(self.page).get_by_role("button", name=offer)).count():
            buttons.first.click()
            settled(self.page)


@pytest.mark.parametrize(("screen", "seed"), [("steer", 1), ("label", 2)])
def test_each_action_is_saved_once_on_what_was_shown_or_is_refused(bench, saved, screen, seed):
    project, rng = bench.project(), random.Random(seed)
    if screen == "label":
        project.labels.add("First")
    bench.context.add_init_script(WATCH)
    names = (f"name {number:03}" for number in count())
    users = [User(bench.tab(screen), random.Random(rng.random()), names) for _ in range(2)]
    for user in users:
        user.page.route("**/p/**", user.carry)
        # A pile of refusals must not hide the buttons that the next gesture needs.
        user.page.set_viewport_size({"width": 1280, "height": 1400})
    typing, clicking = (
        ("name_a_topic", "refine") if screen == "steer" else ("type_a_label", "click_a_label")
    )
    n_saved = n_refused = 0

    for number in range(ROUNDS):
        saved.clear()
        turns = []
        for user in users:
            user.gestures, user.is_shaky, user.topic = [], True, 0
            turns += [(user, move) for move in rng.sample([typing, typing, clicking], 2)]
        rng.shuffle(turns)
        if number % 3 == 2:  # One takes back the step on screen, while the other works.
            user = rng.choice(users)
            turns = [turn for turn in turns if turn[0] is not user]
            if "add First" not in (
                user.page.locator("#undo").get_attribute("data-tip") or "add First"
            ):
                turns.insert(rng.randrange(3), (user, "undo"))
        for user, move in turns:
            user.gestures.append(getattr(user, move)())
        for user in rng.sample(users, 2):
            user.calm_down()
        for user in users:
            user.answer("Try again")

        unexplained = list(saved)
        for user in users:
            shown = refusals(user.page).all_inner_texts()
            for gesture in user.gestures:
                if any(gesture.called in text for text in shown):
                    n_refused += 1
                else:
                    assert gesture.means in unexplained, (number, gesture, saved, shown)
                    unexplained.remove(gesture.means)
                    n_saved += 1
        assert not unexplained, (number, saved)
        for user in users:
            user.answer("Close the message")

    assert min(n_saved, n_refused) >= ROUNDS // 2
