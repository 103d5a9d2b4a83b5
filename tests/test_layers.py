"""Imports point one way, and the computing layers touch no file."""

import ast
from pathlib import Path

import hdrjax

PACKAGE = Path(hdrjax.__file__).parent
LAYERS = [
    {"core"},
    {"colour"},
    {"reconstruction", "tonemap"},
    {"metrics"},
    {"files"},
    {"data", "reports"},
    {"training"},
    {"api"},
    {"evaluation", "faces", "plots"},
    {"cli"},
    {"__init__", "__main__"},
]
RANK = {name: rank for rank, names in enumerate(LAYERS) for name in names}


def modules():
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        yield path, part, list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))


def test_imports_point_one_way():
    for path, part, nodes in modules():
        for node in nodes:
            if isinstance(node, ast.ImportFrom) and node.module.startswith("hdrjax"):
                for name in node.names:
                    used = f"{node.module}.{name.name}".split(".")[1]
                    assert used == part or RANK.get(used, -1) < RANK[part], f"{path} uses {used}"


def test_computing_layers_neither_print_nor_open_files():
    for path, part, nodes in modules():
        names = {node.id for node in nodes if isinstance(node, ast.Name)}
        assert RANK[part] >= RANK["files"] or not names & {"print", "open", "Path"}, path
