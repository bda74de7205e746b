"""The client against a stand-in proxy on loopback, which passes requests on to the API or misbehaves."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

import affectbench
from affectbench.http import client
from tests.support.challenges import CLIPS, TEST, api, as_uploads, install, opaque, uploads
from tests.support.studies import CLASSES, guesses, open_study


class Proxy(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(self.path)
        fault = self.server.faults.pop(0) if self.server.faults else None
        if isinstance(fault, int):
            status, content = fault, b"<html>not the API</html>"
        else:
            answer = self.server.api.request(
                self.command, self.path, headers=dict(self.headers), content=body
            )
            status, content = answer.status_code, answer.content
        if fault != "lose the answer":
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def study(tmp_path, monkeypatch):
    study = open_study(tmp_path / "organiser", CLIPS)
    install(study, max_entries=2)
    monkeypatch.setenv("AFFECTBENCH_TOKEN", affectbench.add_team("red", workspace=study))
    monkeypatch.setattr(client, "PAUSES", (0, 0, 0))
    return study


@pytest.fixture
def proxy(study):
    with api(study) as behind, HTTPServer(("127.0.0.1", 0), Proxy) as server:
        server.api, server.faults, server.seen = behind, [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def submit(study, proxy, shell, tmp_path):
    (tmp_path / "seeds").mkdir()
    for file in uploads(study, runs=2):
        (tmp_path / "seeds" / file.name).write_bytes(file.content)
    words = ("submit", "heat", tmp_path / "seeds", "--name", "one", "--server", proxy.url)
    return lambda *more, **options: shell(*words, *more, **options)


def test_an_upload_whose_answer_is_lost_is_sent_again_and_counts_once(proxy, submit, tmp_path):
    proxy.faults += ["lose the answer", 502]
    result = submit("--format", "json")
    receipt = json.loads(result.stdout)
    assert (receipt["repeated"], receipt["tries_left"], receipt["run_count"], len(proxy.seen)) == (
        True,
        1,
        2,
        3,
    )
    assert not (tmp_path / "workspace").exists()


def test_sending_an_entry_again_changes_only_the_details_that_are_given(submit):
    submit("--description", "one", "--trained-on", "study")
    assert "cleared" not in submit().stderr
    assert 'was cleared. It was "study"' in submit("--trained-on", "").stderr
    assert 'The description was cleared. It was "one"' in submit("--description", "").stderr


def test_giving_up_does_not_claim_that_nothing_was_stored(proxy, submit):
    proxy.faults += ["lose the answer"] * 4
    message = submit(status=1).stderr
    assert "safe to send the same request again" in message and "Nothing was stored" not in message


@pytest.mark.parametrize(
    ("status", "reason"), [(307, "never follows a redirect"), (200, "not as affectbench")]
)
def test_a_redirect_or_a_strange_answer_ends_it(proxy, submit, status, reason):
    proxy.faults.append(status)
    assert reason in submit(status=1).stderr
    assert proxy.seen == ["/api/tasks/heat/entries"]


def test_a_refusal_is_shown_by_line_and_not_retried(proxy, submit, tmp_path):
    with (tmp_path / "seeds" / "seed-1.csv").open("a") as file:
        file.write("stray,1,n/a\n")
    message = submit(status=1).stderr
    assert f'line {len(TEST) + 2}, column glow: "n/a" is not a number' in message
    assert "no try was used" in message and len(proxy.seen) == 1


def test_a_netrc_file_does_not_displace_the_token(submit, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login somebody password other\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert "Tries left: 1" in submit().stderr


@pytest.mark.parametrize("token", ["", "afb_cut\nshort"])
def test_a_missing_or_broken_token_is_neither_sent_nor_shown(proxy, submit, monkeypatch, token):
    monkeypatch.setenv("AFFECTBENCH_TOKEN", token)
    message = submit(status=1).stderr
    assert "AFFECTBENCH_TOKEN" in message and "cut" not in message and proxy.seen == []


@pytest.mark.parametrize(
    "address", ["127.0.0.1:1", "ftp://127.0.0.1", "http://a:b@127.0.0.1", "http://[", ""]
)
def test_an_address_must_be_a_plain_url(study, address):
    with pytest.raises(affectbench.Refused, match="must look like https://"):
        affectbench.Client(address)


def test_a_team_works_from_python_and_the_shell(study, proxy, shell):
    team, names = affectbench.Client(f"{proxy.url}/api/"), opaque(study)
    tables = [table.assign(id=table["id"].map(names)) for table in guesses(TEST, "mood", runs=2)]
    assert team.check("mood", tables[0].set_index("id")).clips == len(TEST)
    first, second = (team.submit("mood", table, name) for table, name in zip(tables, "ab", strict=True))
    shell("team", "pick", "mood", "a", "--server", proxy.url)
    shell("team", "withdraw", "mood", "b", "--server", proxy.url)
    entries = team.status()[0].entries
    assert [(e.score, e.final, e.withdrawn) for e in entries] == [
        (first.score.score, True, False),
        (None, False, True),
    ]
    assert second.tries_left == 0
    assert f"{first.score.score:.4f}" in shell("team", "status", "--server", proxy.url).stdout


def test_folders_of_folds_reach_the_server_as_seeds(study, proxy, tmp_path):
    whole = uploads(study, runs=2)
    for seed, file in zip((3, 8), whole, strict=True):
        header, *rows = file.content.splitlines(keepends=True)
        (tmp_path / "out" / f"seed{seed}").mkdir(parents=True)
        for fold in (0, 1):
            (tmp_path / "out" / f"seed{seed}" / f"fold{fold}.csv").write_bytes(
                b"".join([header, *rows[fold::2]])
            )
    team = affectbench.Client(proxy.url)
    assert team.submit("heat", tmp_path / "out", "one").score.run_count == 2
    assert affectbench.entry("heat", "red/one", workspace=study).seeds == (3, 8)
    assert team.submit("heat", whole, "one").repeated


def test_a_team_is_not_told_that_its_file_equals_the_hidden_labels(study, proxy):
    files = as_uploads(study, [TEST[["id", "heat", "glow"]].assign(my_heat=2.0)])
    team = affectbench.Client(proxy.url)
    assert team.check("heat", files).warnings == ()
    assert team.submit("heat", files, "one").score.warnings == ()


def test_a_teams_probabilities_are_kept_under_the_right_clips(study, proxy):
    table = TEST[["id"]].assign(
        **dict(zip(CLASSES, np.random.default_rng(0).random((4, len(TEST))), strict=True))
    )
    affectbench.Client(proxy.url).submit("mood", as_uploads(study, [table]), "one")
    stored = affectbench.entry_predictions("mood", "red/one", probabilities=True, workspace=study)[0]
    assert stored.to_numpy().tolist() == table.sort_values("id").to_numpy().tolist()
