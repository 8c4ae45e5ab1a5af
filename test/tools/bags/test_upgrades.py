from __future__ import annotations

from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from dronerl_nodes.recording import contents
from dronerl_nodes.ros.convert import MessageReader
from dronerl_tools.bags import upgrades


@dataclass
class Inner:
    renamed: float
    added: int = 7


@dataclass
class Outer:
    inners: tuple[Inner, ...]


class StoredInner(SimpleNamespace):
    pass


STORED = SimpleNamespace(inners=[StoredInner(old_name=1.5)], dropped=True)


def test_a_field_that_the_bag_lacks_comes_from_its_upgrade_or_its_default():
    reader = MessageReader({"Inner.renamed": lambda old: old.old_name})
    assert reader.read(STORED, Outer) == Outer((Inner(1.5, 7),))
    with pytest.raises(ValueError, match=r"lacks Inner\.renamed"):
        MessageReader({}).read(STORED, Outer)


def test_parameters_are_renamed_and_one_that_is_no_longer_accepted_is_named(monkeypatch):
    monkeypatch.setitem(upgrades.UPGRADES, 1, upgrades.Upgrade(parameters={"flight.pace": "flight.speed"}))
    values, notes = upgrades.upgraded_parameters({"flight.pace": 2.0, "fence.radius": -1.0, "flight.gone": 1}, 1)
    assert values == {"flight.speed": 2.0}
    assert "no parameter flight.gone" in notes[0] and "fence.radius must be between" in notes[1]


def test_every_older_format_has_its_step():
    assert list(upgrades.UPGRADES) == list(range(1, contents.FORMAT))
