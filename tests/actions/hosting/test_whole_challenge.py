"""Three teams play a challenge against a real server: in a browser, with the command, and with curl."""

import json
import subprocess

import requests
from playwright.sync_api import expect

from benchmark.fixtures.serving import PATIENCE, chromium, new_page, serving, visit
from tests.support.challenges import CLIPS, CLOSED, TEST, as_uploads, install, part_ids, plain_ccc
from tests.support.studies import guesses, open_study


def test_a_whole_challenge(shell, program, tmp_path, monkeypatch):
    study = open_study(tmp_path / "workspace", CLIPS)
    rules = {"tasks": ["heat"], "max_entries": 2}
    install(study, **rules)
    public, private = part_ids(study, "public"), part_ids(study, "private")
    (fair,), (poor,), (keen,) = (guesses(TEST, "heat", error) for error in (0.4, 2, 0.05))
    # Curl's entry fits the public part and little else, so that the close turns the ranking round.
    overfitted = keen.where(keen["id"].isin(public), guesses(TEST, "heat", 5)[0], axis=0)
    tables = {"fair": fair, "poor": poor, "overfitted": overfitted}
    for name, table in tables.items():
        (tmp_path / name).with_suffix(".csv").write_bytes(as_uploads(study, [table])[0].content)
    (tmp_path / "by-own-ids.csv").write_text(fair.to_csv(index=False))

    def scores(part, **entries):
        return [(team, round(plain_ccc(CLIPS, tables[name], part), 4)) for team, name in entries.items()]

    with serving(study.path) as server, chromium(program("chromium")) as browser:
        tokens = {team: shell("team", "add", team).stdout.strip() for team in ("Browser", "Command", "Curl")}
        monkeypatch.setenv("AFFECTBENCH_TOKEN", tokens["Command"])

        def command(file, name, status=0):
            return shell(
                "submit", "heat", tmp_path / file, "--name", name, "--server", server.url, status=status
            )

        def curl(file, name):
            words = [
                "-H",
                f"Authorization: Bearer {tokens['Curl']}",
                "-F",
                f"name={name}",
                "-F",
                f"files=@{file}",
            ]
            words += ["-s", "--noproxy", "*", "-w", "\n%{http_code}", f"{server.url}/api/tasks/heat/entries"]
            answer = subprocess.check_output([program("curl"), *words], cwd=tmp_path, timeout=PATIENCE)
            body, status = answer.rsplit(b"\n", 1)
            return int(status), json.loads(body)

        def board():
            return requests.get(f"{server.url}/api/tasks/heat/board", timeout=PATIENCE).json()

        page = new_page(browser)
        visit(page, f"{server.url}/?page=submit")
        expect(page.locator("input[type=file]")).to_have_count(0)  # Though it connects from loopback.
        page.get_by_label("Token", exact=True).fill(tokens["Browser"])
        page.get_by_role("button", name="Sign in").click()
        page.locator("input[type=file]").set_input_files(tmp_path / "poor.csv")
        page.get_by_label("Name", exact=True).fill("clicked")
        page.get_by_role("button", name="Submit entry").click()
        expect(page.get_by_role("status")).to_contain_text('Stored "clicked"')
        assert tokens["Browser"] not in page.url

        assert "is not a clip of this split" in command("by-own-ids.csv", "first", status=1).stderr
        command("fair.csv", "first"), command("poor.csv", "second")
        assert "used its 2 tries" in command("overfitted.csv", "third", status=1).stderr
        shell("team", "pick", "heat", "first", "--server", server.url)

        first, again = curl("overfitted.csv", "posted"), curl("overfitted.csv", "posted")
        assert (first[0], again[0], again[1]["repeated"], again[1]["tries_left"]) == (201, 201, True, 1)

        during = [(row["owner"], row["score"]) for row in board()["rows"]]
        assert during == scores(public, Curl="overfitted", Command="fair", Browser="poor")

        install(study, **rules, **CLOSED)
        assert curl("fair.csv", "late")[0] == 403
        final, expected = board(), scores(private, Command="fair", Browser="poor", Curl="overfitted")
        assert [(row["owner"], row["score"]) for row in final["rows"]] == expected
        assert (final["final"], final["rows"][0]["rank_range"]) == (True, [1, 1])
        visit(page, f"{server.url}/?page=board&task=heat")
        expect(page.locator("tbody tr").first).to_contain_text(f"{expected[0][1]:.4f}")
        assert "The final ranking" in shell("board", "heat").stdout
        written = server.log.read_text() + (log := shell("host", "--log", "--format", "csv").stdout)
    assert [token for token in tokens.values() if token in written] == []
    assert (log.count(",submitted,"), log.count(",refused,"), log.count(",picked,")) == (4, 3, 1)
