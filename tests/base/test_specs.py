from dataclasses import dataclass

import pytest
from pydantic import PositiveInt

from affectbench import Refused
from affectbench.base.specs import configure, parse_spec


@dataclass
class Thing:
    path: str
    epochs: PositiveInt = 1
    rate: float = 0.1
    layer: int | None = 3
    units: tuple[int, ...] = (8,)
    fast: bool = True


def test_settings_take_their_fields_types():
    spec = parse_spec("thing,path=a/b=c, epochs=3,rate=1e-3,layer=None,units=4/2,fast=false")
    assert configure(Thing, spec) == Thing("a/b=c", 3, 0.001, None, (4, 2), False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("thing,path=a,epoch=3", 'Did you mean "epochs"'),
        ("thing,path=a,epochs=0", "greater than 0"),
        ("thing,path=a,rate=nan", "finite"),
        ("thing,path=a,rate=1,rate=2", "twice"),
        ("thing,path=a,fast", "key=value"),
        ("thing", "needs the setting path"),
        (",path=a", "names nothing"),
    ],
)
def test_a_mistake_is_refused_with_its_fix(text, message):
    with pytest.raises(Refused, match=message):
        configure(Thing, parse_spec(text))
