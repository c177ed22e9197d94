import dataclasses
import pickle
from dataclasses import field

import pytest

from tileglass.base.immutable import immutable
from tileglass.base.spans import Span

pytestmark = pytest.mark.quick


@immutable
class Tensor:
    dtype: str
    shape: tuple = field(default=(), compare=False)
    names: dict = field(default_factory=dict, hash=False, repr=False)


@immutable
class Pointer(Tensor):
    def __repr__(self):
        return f"*{self.dtype}"


@immutable(eq=False)
class Handle:
    name: str


def test_equality_and_hash_follow_the_fields_options():
    assert Tensor("fp16", (4,)) == Tensor("fp16", (8,)) != Tensor("fp32", (8,))
    assert Tensor("fp16", names={"a": 1}) != Tensor("fp16")
    assert hash(Tensor("fp16", (4,), {"a": 1})) == hash(Tensor("fp16"))


def test_another_class_with_the_same_fields_is_unequal():
    assert Tensor("fp16") != Pointer("fp16")


def test_without_eq_an_instance_equals_only_itself():
    assert len({Handle("a"), Handle("a")}) == 2


def test_a_class_keeps_its_own_repr():
    assert [repr(Tensor("fp16", (4,))), repr(Pointer("fp16"))] == [
        "Tensor(dtype='fp16', shape=(4,))",
        "*fp16",
    ]


def test_the_standard_tools_for_dataclasses_work():
    span = dataclasses.replace(Span(1, 2, 3, 4), column=0)
    assert pickle.loads(pickle.dumps(span)) == Span(1, 0, 3, 4) < Span(1, 2, 3, 4)
