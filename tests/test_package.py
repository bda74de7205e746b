import shutil
import subprocess
import sys
import zipfile

from tests.support.manual import ROOT

FOLDERS = {
    "benchmark/affectbench": "affectbench",
    "leaderboard": "affectbench/leaderboard",
    "submissions": "affectbench/submissions",
    "tasks": "affectbench/tasks",
}


def test_the_wheel_holds_exactly_the_source_tree(tmp_path):
    expected = set()
    for folder, packaged in FOLDERS.items():
        copy = shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
        expected |= {f"{packaged}/{path.relative_to(copy)}" for path in copy.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=tmp_path, check=True)
    with zipfile.ZipFile(next((tmp_path / "dist").glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
