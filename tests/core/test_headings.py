from themery.core.headings import headings


def test_only_a_corrected_test_is_headed_as_beyond_chance():
    assert headings(["clear", "q"])[0] == "Unlikely to be chance"
    assert headings(["clear", "q", "discovery"])[::2] == [
        "Interval excludes zero",
        "Unlikely to be chance",
    ]
    assert headings(["clear"]) == ["Interval excludes zero"]


def test_a_class_keeps_its_own_spelling():
    assert headings(["low_new_Left", "same_sign"]) == ["Interval from: new_Left", "Same sign"]
