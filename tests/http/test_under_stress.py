"""Real server processes, raced and killed."""

import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import requests
from sqlalchemy import text

import affectbench
from benchmark.fixtures.serving import PATIENCE
from tests.support.api_server import api_server
from tests.support.challenges import CLIPS, CLOSED, TEST, as_uploads, bearer, form, install, uploads
from tests.support.studies import guesses, open_study

KILLS, SEEDS, TEAMS = 50, 3, ("red", "blue", "green")


def post(url, token, files, name):
    address = f"{url}/api/tasks/heat/entries"
    return requests.post(address, headers=bearer(token), timeout=PATIENCE, **form(files, name=name))


def test_twenty_simultaneous_uploads_to_two_servers_cannot_pass_a_quota(database, tmp_path):
    study = open_study(tmp_path / "workspace", CLIPS)
    install(study, max_entries=3)
    red, blue = (affectbench.add_team(team, workspace=study) for team in ("red", "blue"))
    files, together = [uploads(study, seed=seed) for seed in range(20)], threading.Barrier(20)
    with (
        api_server(study.path) as (one, _),
        api_server(study.path) as (other, _),
        ThreadPoolExecutor(20) as pool,
    ):

        def race(token, number, entry):
            together.wait(PATIENCE)
            return post((one, other)[number % 2], token, files[entry], f"try {entry}")

        distinct = list(pool.map(lambda number: race(red, number, number), range(20)))
        retried = list(pool.map(lambda number: race(blue, number, 0), range(20)))
    assert sorted(response.status_code for response in distinct) == [201] * 3 + [429] * 17
    assert sorted(response.json()["repeated"] for response in retried) == [False] + [True] * 19
    assert affectbench.list_teams(workspace=study)["entries"].tolist() == [3, 1]


def test_two_servers_on_postgresql_agree_on_tokens_withdrawals_and_rules(postgres_database, tmp_path):
    study = open_study(tmp_path / "workspace", CLIPS)
    install(study, max_entries=3)
    token, together = affectbench.add_team("red", workspace=study), threading.Barrier(8)
    files = [uploads(study, seed=seed) for seed in range(4)]
    with (
        api_server(study.path) as (one, _),
        api_server(study.path) as (other, _),
        ThreadPoolExecutor(8) as pool,
    ):

        def get(path):
            """What each of the two servers answers."""
            how = {"headers": bearer(token), "timeout": PATIENCE}
            return [requests.get(f"{url}/api/{path}", **how) for url in (one, other)]

        def ranked():
            return [row["name"] for board in get("tasks/heat/board") for row in board.json()["rows"]]

        def race(action, name):
            def send(url):
                together.wait(PATIENCE)
                how = {"headers": bearer(token), "data": {"name": name}, "timeout": PATIENCE}
                return requests.post(f"{url}/api/tasks/heat/{action}", **how).status_code

            return set(pool.map(send, [one, other] * 4))

        post(one, token, files[0], "first").raise_for_status()
        assert ranked() == ["first", "first"]
        post(other, token, files[1], "second").raise_for_status()
        assert ranked() == ["second", "second"]
        assert (race("withdraw", "second"), ranked()) == ({200}, ["first", "first"])
        assert (race("restore", "second"), ranked()) == ({200}, ["second", "second"])
        assert (race("final", "first"), ranked()) == ({200}, ["first", "first"])
        logged = affectbench.audit_log(workspace=study)["action"].value_counts()
        assert logged[["withdrawn", "restored", "picked"]].tolist() == [1, 1, 1]

        replaced = affectbench.replace_token("red", workspace=study)
        assert [answer.status_code for answer in get("team")] == [401, 401]
        token = replaced
        assert post(one, token, files[2], "third").json()["tries_left"] == 0
        assert post(other, token, files[3], "fourth").status_code == 429
        install(study, replace=True, **CLOSED)
        assert race("withdraw", "first") == {403}
        affectbench.revoke_token("red", workspace=study)
        assert [answer.status_code for answer in get("team")] == [401, 401]


def test_fifty_kills_lose_no_acknowledged_entry_and_leave_no_partial_one(tmp_path):
    study = open_study(tmp_path / "workspace", CLIPS)
    install(study)
    tokens = {team: affectbench.add_team(team, workspace=study) for team in TEAMS}
    tables = guesses(TEST, "heat", runs=SEEDS)
    files, chance = as_uploads(study, tables), random.Random(0)
    acknowledged, cut_off = set(), set()

    def upload_until_killed(url, team, life, answered, killed):
        for number in range(200):
            if killed.is_set():
                return
            try:
                response = post(url, tokens[team], files, name := f"{life}-{number}")
            except requests.RequestException:
                cut_off.add((team, name))
                return
            assert response.status_code == 201, response.text
            acknowledged.add((team, name))
            answered.append(response.elapsed.total_seconds())
            under_way.set()

    def stored():
        """Straight from the file, with a connection of its own, as after a restart."""
        study.database.engine.dispose()
        parts = ("runs", "scores", "tries")
        counts = ", ".join(f"(SELECT count(*) FROM {table} WHERE entry_id = entries.id)" for table in parts)
        with study.database.read() as session:
            rows = session.execute(text(f"SELECT owner, name, {counts} FROM entries")).all()
            logged = session.scalar(text("SELECT count(*) FROM audit WHERE action = 'submitted'"))
        study.database.engine.dispose()  # So that the next life recovers the journal itself.
        assert {tuple(row[2:]) for row in rows} == {(SEEDS, 2, 1)} and logged == len(rows)
        return {tuple(row[:2]) for row in rows}

    study.database.engine.dispose()
    with api_server(study.path, KILLS + 1) as (url, lives), ThreadPoolExecutor(len(TEAMS)) as pool:
        for life in range(KILLS):
            server, answered, under_way, killed = next(lives), [], threading.Event(), threading.Event()
            uploaders = [
                pool.submit(upload_until_killed, url, team, life, answered, killed) for team in TEAMS
            ]
            assert under_way.wait(PATIENCE)
            time.sleep(chance.uniform(0, min(answered) / 3))
            killed.set()
            os.kill(server, signal.SIGKILL)
            for uploader in uploaders:
                uploader.result()
            if life % 2:
                assert acknowledged <= stored()
        assert len(cut_off) >= KILLS
        kept = stored()
        assert acknowledged <= kept <= acknowledged | cut_off
        retries = {
            key: post(url, tokens[key[0]], files, key[1]).json()["repeated"] for key in sorted(cut_off)[::4]
        }
    assert retries == {key: key in kept for key in retries}
    print(
        f"{len(acknowledged)} acknowledged; {len(cut_off)} cut off, of which {len(kept & cut_off)} were stored"
    )
    expected = tables[0].sort_values("id", ignore_index=True)
    for team, name in sorted(kept)[::10]:
        pd.testing.assert_frame_equal(
            affectbench.entry_predictions("heat", f"{team}/{name}", workspace=study)[0], expected
        )
    with study.database.read() as session:
        assert session.scalar(text("PRAGMA integrity_check")) == "ok"
