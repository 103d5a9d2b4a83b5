"""The examples in docstrings run, and print what they show."""

import doctest
import importlib
import re
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import hdrjax

ROOT = Path(__file__).parents[1]
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("hdrjax/**/*.py"))
    if re.search(r">>> (?!.*\+SKIP)", path.read_text(encoding="utf-8"))
]


@pytest.mark.parametrize("name", MODULES)
def test_a_modules_examples(name, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    monkeypatch.chdir(tmp_path)
    # An example sees what a user has, and not the module's own names.
    names = {"hdrjax": hdrjax, "jax": jax, "jnp": jax.numpy, "np": np}
    failed, tried = doctest.testmod(importlib.import_module(name), globs=names)
    assert tried
    assert not failed
