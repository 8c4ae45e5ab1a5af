"""What one page is sent, on a link of any speed."""

import json

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dronerl_tools.view.encoding import encoded
from dronerl_tools.view.feed import MOST_UNANSWERED, PERIOD, Feed

SCENES = st.dictionaries(st.sampled_from("abcdef"), st.integers(0, 9000).map(lambda size: encoded("x" * size)))


def apply(update, page):
    for name, part in json.loads(update)["parts"].items():
        page[name] = encoded(part)
        if part is None:
            del page[name]


@given(st.lists(SCENES, min_size=1, max_size=5))
def test_a_page_ends_up_with_exactly_the_newest_parts(scenes):
    feed, page = Feed(), {}
    for scene in [*scenes, *[scenes[-1]] * 6]:
        urgent = {name: text for name, text in scene.items() if name == "a"}
        apply(feed.update(urgent, {name: scene[name] for name in scene if name != "a"}, 0.0), page)
        assert page.get("a") == scene.get("a")
    assert page == scenes[-1]
    assert json.loads(feed.update({}, scenes[-1], 0.0))["parts"] == {}


def test_a_map_that_never_rests_fits_a_radio_and_all_of_it_gets_its_turn():
    feed, page, sent, number = Feed(), {}, 0, 0
    for now in np.arange(0.0, 10.0, 0.02):
        if feed.ready(now):
            tiles = {f"map/{tile}": encoded(f"{now:3000.2f}") for tile in range(100)}
            update = feed.update({"depth": encoded(f"{now:3000.2f}")}, tiles, now)
            apply(update, page)
            sent, number = sent + len(update), number + 1
            feed.on_answer(number, now)
    assert 8 * sent / 10 < 1.25e6 and number >= 80
    assert len(page) == 101 and min(float(json.loads(text)) for text in page.values()) > 5.0


def test_a_page_that_does_not_answer_is_sent_no_more():
    feed = Feed()
    for now in np.arange(100) * 2 * PERIOD:
        if feed.ready(now):
            last = json.loads(feed.update({}, {}, now))["number"]
    assert last == MOST_UNANSWERED
    feed.on_answer(last + 1, 30.0)  # never sent
    assert not feed.ready(30.0) and feed.answered_at < 0
    feed.on_answer(last, 30.0)
    assert feed.ready(30.0) and feed.sent_at(1) == 0.0 and feed.sent_at(last + 1) == feed.sent_at(0) == -np.inf


def test_what_is_not_a_number_is_null():
    assert encoded({"a": np.array([1.234, np.nan]), "b": (np.inf, b"hi")}) == '{"a":[1.23,null],"b":[null,"aGk="]}'
