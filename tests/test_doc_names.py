"""The functions, modules, settings, options and files that the docs name all exist."""

import argparse
import dataclasses
import importlib
import inspect
import re
import shlex
from collections import defaultdict
from functools import cache
from pathlib import Path

import jax
import pytest

import hdrjax
from hdrjax import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FOLDERS = ("hdrjax", "experiments", "tests", "docs", "configs", ".ci")
FILES = [path.relative_to(ROOT) for folder in FOLDERS for path in (ROOT / folder).rglob("*")]
BLOCK = re.compile(r"^```(\w*).*?\n(.*?)^```", re.DOTALL | re.MULTILINE)
FILE_SUFFIX = re.compile(r"\.(npz|npy|toml|jsonl?|csv|md|html|tex|png|jpg|exr|hdr|txt|cfg)$")
OF_OTHERS = {
    "local_device_ids",
    "--cpus-per-task",
    "--ntasks-per-node",
}
"""What the docs may name though it is another program's."""
VARIABLES = {"model", "hdr", "image", "photo", "result"}
"""Modules have these names too, but in the docs they are a user's own objects."""


@cache
def words_of_the_source():
    own = [f for f in FILES if f.suffix in (".py", ".toml") and f.name != Path(__file__).name]
    text = " ".join((ROOT / f).read_text("utf-8") for f in [*own, ".ci/run", "pyproject.toml"])
    return {*re.findall(r"\w+|--[\w-]+", text), *(file.stem for file in FILES)}


@cache
def owners():
    """What the first part of a dotted name may be: a module, a class, or a config's section."""
    found = defaultdict(list, jax=[jax])
    for file in FILES:
        if file.parts[0] == "hdrjax" and file.suffix == ".py" and file.stem != "__main__":
            name = ".".join(file.with_suffix("").parts).removesuffix(".__init__")
            found[name.split(".")[-1]].append(module := importlib.import_module(name))
            for own, kind in vars(module).items():
                if inspect.isclass(kind) and kind.__module__ == name:
                    found[own].append(kind)
    for preset in ROOT.glob("configs/*.toml"):
        for section, settings in vars(hdrjax.read_config(preset)).items():
            if dataclasses.is_dataclass(settings):
                found[section].append(settings)
    return dict(found)


def has(owner, parts):
    if not parts or parts[0] in getattr(owner, "__dataclass_fields__", ()):
        return True
    return hasattr(owner, parts[0]) and has(getattr(owner, parts[0]), parts[1:])


def exists(span):
    """Whether inline code that looks like a name of ours is one. Anything else passes."""
    name = re.split(r"[ (=]", span.removeprefix("python "))[0]
    if name in OF_OTHERS or name.lower() in jax.config.values:
        return True
    if name.endswith(".py") or re.match(f"({'|'.join(FOLDERS)})/.", name):
        return any(file.match(name) for file in FILES)
    if span.startswith(("--", "hdrjax ")):
        return set(re.findall(r"--[\w-]+", span)) <= words_of_the_source()
    if not re.fullmatch(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", name) or FILE_SUFFIX.search(name):
        return True
    first, *rest = name.split(".")
    if rest and first in owners() and first not in VARIABLES:
        return any(has(owner, rest) for owner in owners()[first])
    return not (rest or "_" in name or "(" in span) or {first, *rest} <= words_of_the_source()


def parse(words):
    """Exit if `hdrjax` would refuse these arguments."""
    parser = argparse.ArgumentParser("hdrjax")
    commands = parser.add_subparsers(required=True)
    for module in cli.COMMANDS:
        module.configure(commands.add_parser(module.__name__.split(".")[-1], allow_abbrev=False))
    parser.parse_args([re.sub(r"\$\{?\w+\}?", "1", word) for word in words])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_names_only_what_exists(page):
    text = page.read_text(encoding="utf-8")
    scripts = "\n".join(body for language, body in BLOCK.findall(text) if language == "sh")
    spans = re.findall(r"`([^`]+)`", BLOCK.sub("", text)) + re.findall(r"experiments/\S+", scripts)
    assert [span for span in spans if not exists(span)] == []
    for line in re.findall(r"(?:^|srun \S* ?)hdrjax ([^|&\n]*)", scripts.replace("\\\n", ""), re.M):
        if not {"--list", "--help", "--version"} & set(words := shlex.split(line, comments=True)):
            parse(words)


@pytest.mark.parametrize(
    "span",
    [
        "training.paper_stages.reconstruct",
        "hdrjax.metrics.psnr2",
        "Model.read_photo(path)",
        "method.batch",
        "not_a_function",
        "--not-an-option 3",
        "core/missing.py",
        "tests/missing",
    ],
)
def test_a_wrong_name_is_caught(span):
    assert not exists(span)
