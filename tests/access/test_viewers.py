"""One package decides what a visitor may see."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_only_the_access_package_asks_whether_the_viewer_is_a_visitor():
    readers = {
        file.relative_to(ROOT)
        for folder in ("benchmark/affectbench", "leaderboard")
        for file in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Attribute) and node.attr == "visitor"
    }
    access = Path("benchmark/affectbench/access")
    assert access / "viewers.py" in readers
    assert sorted(str(file) for file in readers if file.parent != access) == []
