import tracemalloc
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dronerl_tools.bags import paged
from dronerl_tools.bags.paged import PagedList


class Record(NamedTuple):
    time: float
    sequence: int
    text: str = ""


@given(st.lists(st.integers(0, 9), max_size=20), st.slices(20), st.integers(0, 20))
def test_it_answers_as_a_list_would(sequences, part, before):
    records = [Record(time, sequence) for time, sequence in enumerate(sequences)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paged, "PAGE", 3)
        stored = PagedList("time", "sequence")
        for record in records:
            stored.append(record)
        assert list(stored) == records and list(reversed(stored)) == records[::-1] and stored[part] == records[part]
        last = {record.sequence: record for record in records[:before]}
        assert list(map(stored.finder("sequence", before), range(10))) == list(map(last.get, range(10)))


def test_memory_stays_far_below_what_is_stored():
    stored, count = PagedList("time"), 10_000
    tracemalloc.start()
    for number in range(count):
        stored.append(Record(number, number, f"{number:2000}"))
    assert sum(len(record.text) for record in stored) == 2000 * count
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * count / 5
