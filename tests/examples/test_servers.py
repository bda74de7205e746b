import json
import re
import shutil

import pytest
import requests

import affectbench
from affectbench.corpora.builtin.hume_vb import LABEL_FILES
from affectbench.features.distortion.conditions import CONDITIONS
from benchmark.fixtures.label_files import hume_labels, predictions_for, write_hume
from benchmark.fixtures.serving import PATIENCE, serving
from tests.support.manual import blocks, cells, followed, output_of, run_page
from tests.support.manual_inputs import free_port

ANY_PORT = {"affectbench serve": "affectbench serve --port 0"}
RULES = """
name = "Vocal bursts"

[[phases]]
tasks = ["avb-high"]
split = "test"
opens = 2025-03-01T00:00:00Z
closes = 2099-03-15T00:00:00Z
max_entries = 5
"""
LABELS = hume_labels(scale=0.01)


def get(output, path):
    """Ask the server whose address is in `output`."""
    answer = requests.get(re.search(r"http://127\.0\.0\.1:\d+", output)[0] + path, timeout=PATIENCE)
    answer.raise_for_status()
    return answer


def predict(path, split, seed=0):
    predictions_for(LABELS, split, LABEL_FILES["high_info"], seed=seed).to_csv(path, index=False)


def test_the_readmes_journeys(desk):
    desk.download_models()
    desk.emodb(at="corpora/emodb")
    hume = write_hume(desk.folder / "corpora/A-VB", LABELS, test_labels=True)
    affectbench.import_corpus("hume-vb", hume)
    shutil.copy(hume / "labels/high_info.csv", desk.folder)
    predict(desk.folder / "predictions.csv", "Val")
    plugin = next(block.code for block in blocks("docs/plugins.md") if "class Loudness" in block.code)
    (desk.folder / "mine.py").write_text(plugin.replace("Loudness", "MyFeatures"))
    (desk.folder / "rules.toml").write_text(RULES)

    with desk.followed("README.md", ANY_PORT) as results:
        research, hosting = output_of(results, "affectbench score"), output_of(results, "affectbench host")
        # Noise of half a standard deviation gives a CCC of 2 / (2 + 1 / 4).
        assert float(cells(research, "avb-high", "val")[0][2]) == pytest.approx(8 / 9, abs=0.02)
        (compared,) = cells(research, "mine", "w2v2-base,layer=best/linear")
        assert compared[3:1:-1] == [row[3] for row in cells(research, "emodb-loso", "all")]
        assert re.search(r"(?s)\\begin\{tabular\}.*mine.*\\end\{tabular\}", research)

        assert get(hosting, "/api/challenge").json()["name"] == "Vocal bursts"
        address, token = re.search(r"http://[\d.:]+\d", hosting)[0], hosting.splitlines()[-2]
        assert [task.tries_left for task in affectbench.Client(address, token).status()] == [5]


def test_leaderboard(tmp_path):
    affectbench.import_corpus("hume-vb", write_hume(tmp_path / "hume", LABELS))
    predict(tmp_path / "ours.csv", "Val")
    affectbench.submit("avb-high", tmp_path / "ours.csv", "our system")
    with followed("docs/leaderboard.md", tmp_path, ANY_PORT) as results:
        printed = output_of(results, "affectbench serve")
        assert "<html" in get(printed, "/").text
        assert [row["name"] for row in get(printed, "/api/tasks/avb-high/board").json()["rows"]] == [
            "our system"
        ]
    assert "site/index.html" in printed and "our system" in (tmp_path / "site/index.html").read_text()


def test_hosting(program, tmp_path):
    program("curl")
    port = free_port()
    ports = {
        "serve --port 8501": "serve --port 0",
        "affectbench serve\n": f"affectbench serve --port {port}\n",
        "127.0.0.1:8501": f"127.0.0.1:{port}",
    }
    with followed("docs/hosting.md", tmp_path, ports) as results:
        assert get(output_of(results, "--public-url"), "/api/challenge").json()["name"] == "Vocal bursts"
    assert '"tries_left":4' in output_of(results, "curl -s -H")
    ranking = output_of(results, "affectbench report")
    assert "The final ranking of phase test" in ranking
    assert ranking.index("Owls/careful") < ranking.index("Larks/hasty")
    assert (tmp_path / "kit/test/avb-two.csv").is_file() and (tmp_path / "site/index.html").is_file()


def test_api(program, tmp_path):
    program("curl")
    affectbench.import_corpus("hume-vb", write_hume(tmp_path / "hume", LABELS, test_labels=True))
    (tmp_path / "rules.toml").write_text(RULES)
    affectbench.host(tmp_path / "rules.toml")
    (tmp_path / "seeds").mkdir()
    for seed in range(2):
        for folder in (tmp_path, tmp_path / "seeds"):
            predict(folder / f"seed-{seed}.csv", "Test", seed)
    with serving(tmp_path / "workspace") as server:
        address = {"https://challenge.example.org": server.url}
        results = run_page("docs/api.md", tmp_path, address, AFFECTBENCH_TOKEN=affectbench.add_team("Owls"))

    printed = output_of(results, "curl")
    receipt, end = json.JSONDecoder().raw_decode(printed)
    assert receipt["score"] == pytest.approx(8 / 9, abs=0.02) and receipt["run_count"] == 2
    assert [(row["owner"], row["score"]) for row in json.loads(printed[end:])["rows"]] == [
        ("Owls", receipt["score"])
    ]
    assert output_of(results, "affectbench.Client") == f"{receipt['score']} 4\n"  # A repeat uses no try.


def test_cluster(desk):
    pytest.importorskip("distributed")
    desk.download_models()
    desk.clone()
    desk.import_msp()
    port, quiet = free_port(), "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
    fill = {
        "--host head": f"{quiet} --port {port}",
        "head:8786": f"127.0.0.1:{port}",
        "--nworkers 16": f"{quiet} --nworkers 1",
        "/shared/lab": desk.folder / "workspace",
    }
    printed = output_of(desk.run_page("docs/cluster.md", fill), "dask scheduler")
    for column, condition in enumerate(CONDITIONS, 1):
        board = affectbench.board("msp-dimensional", condition=condition).table.set_index("name")
        assert len(board) == 12
        assert cells(printed, "msp/fusion")[1][column].startswith(f"{board['score']['msp/fusion']:.3f} ± ")
