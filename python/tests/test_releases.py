"""A release of a framework that lacks a part is refused by name."""

import re
import sys
from importlib import import_module

import pytest
from manual import ROOT

import kerngrad


@pytest.mark.parametrize(
    ("framework", "owner", "part"),
    [("torch", "torch._C", "_will_engine_execute_node"), ("jax", "jax.lax", "pcast")],
)
def test_a_missing_part_is_named_on_import(monkeypatch, framework, owner, part):
    monkeypatch.delattr(import_module(owner), part)
    for name in f"kerngrad._{framework}", f"kerngrad._{framework}.support":
        monkeypatch.delitem(sys.modules, name, raising=False)
    with pytest.raises(kerngrad.RefusedError, match=f"(?s){owner}.{part}`.*another release"):
        import_module(f"kerngrad._{framework}")


def test_every_private_part_of_pytorch_that_is_used_is_asked_for():
    from kerngrad._torch import support

    text = "".join(it.read_text() for it in (ROOT / "python/kerngrad/_torch").glob("*.py"))
    used = re.findall(r"\b(?:torch|forward_ad)(?:\.\w+)*\.(_\w+)\b(?![. ]\w)", text)
    used += re.findall(r"^from torch\S* import (_\w+)", text, re.M)
    asked = {name.rpartition(".")[2] for name in support.NEEDED + support.NEEDED_FOR_CUDA}
    assert len(set(used)) > 15 and set(used) <= asked
