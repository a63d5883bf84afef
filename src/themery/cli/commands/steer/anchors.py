"""`themery anchors`."""

from themery.cli.options import AsJson, ProjectPath
from themery.cli.registry import Section, command
from themery.cli.terminal import note, show_json, show_table


@command(Section.STEER, 55)
def anchors(project: ProjectPath, as_json: AsJson = False) -> None:
    """List the words that anchor each topic of an anchor model."""
    from themery.models.anchors.part import AnchorsPart
    from themery.models.anchors.words import anchor_words
    from themery.store import load

    model = load(project)
    found = {topic: anchor_words(model, topic) for topic in model.topic_ids}
    unaligned = AnchorsPart.of(model).unaligned
    if as_json:
        show_json(
            [
                {
                    "id": topic,
                    "name": model.name(topic),
                    "anchors": words,
                    "aligned": topic not in unaligned,
                }
                for topic, words in found.items()
            ]
        )
        return
    rows = [(str(topic), ", ".join(words), model.name(topic)) for topic, words in found.items()]
    show_table(["Topic", "Anchors", "Name"], rows, right=["Topic"])
    if unaligned:
        note(f"No translation ties the anchors of these topics: {', '.join(map(str, unaligned))}.")
