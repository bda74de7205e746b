import json
import traceback
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from affectbench.access.viewers import open_workspace
from affectbench.actions.data.importing import import_corpus
from affectbench.base.errors import Refused
from affectbench.corpora.synthetic import write_miniature
from affectbench.store import database as store
from tests.support.databases import PASSWORD, USER

RUN = ("run", "avb-two", "--features", "logmel", "--head", "linear")


def test_two_workspaces_share_one_store_and_show_the_board_that_sqlite_shows(
    postgres_database, shell, tmp_path, monkeypatch
):
    def rows(*where):
        return json.loads(shell(*where, "board", "avb-two", "--format", "json").stdout)["rows"]

    def fill():
        import_corpus("hume-vb", tmp_path / "hume")
        shell(*RUN, "--name", "naïve 😀 100%'; --")
        shell(*RUN[:-1], "linear,C=0.001")

    write_miniature("hume-vb", tmp_path / "hume")
    fill()
    found = rows("--workspace", tmp_path / "another")
    assert not list(tmp_path.rglob("affectbench.db*"))
    monkeypatch.delenv("AFFECTBENCH_DATABASE_URL")
    fill()
    keys = ("name", "rank", "rank_range", "score", "interval")
    assert len(found) == 2
    assert [[row[key] for key in keys] for row in found] == [[row[key] for key in keys] for row in rows()]


def test_servers_that_start_together_migrate_once(postgres, postgres_database):
    url = store.make_url(postgres.url(postgres_database)).set(drivername="postgresql+psycopg")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(store.Database, [url] * 4))
    assert postgres.execute("SELECT * FROM alembic_version", postgres_database) == [(store.REVISION,)]


def test_a_dropped_connection_is_made_again(postgres, postgres_database):
    assert open_workspace().corpora() == []
    ended = (
        f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{postgres_database}'"
    )
    assert postgres.execute(ended)
    assert open_workspace().corpora() == []


def test_an_account_that_may_not_create_tables_gets_an_error_without_a_traceback(
    postgres, postgres_database, shell, monkeypatch
):
    postgres.execute(f"CREATE ROLE guest_{postgres_database} LOGIN PASSWORD 'guest'")
    postgres.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC", postgres_database)
    url = postgres.url(postgres_database, "guest").replace(USER, f"guest_{postgres_database}")
    monkeypatch.setenv("AFFECTBENCH_DATABASE_URL", url)
    assert "permission denied" in shell("data", "list", status=1).stderr


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://{user}:wrong-{secret}@/postgres?host={socket}",
        "postgresql://{user}:{secret}@/absent?host={socket}",
        "postgresql://{user}:{secret}@/postgres?host={socket}/nowhere",
        "postgresql://{user}@/absent?host={socket}&password={secret}",
        "postgresql://{user}:{secret}@/postgres?host={socket}&no_such_option=1",
        "postgresql://{user}:{secret}@/postgres?host={socket}&port=many",
        "postgresql://{user}:p@s3cret@/postgres?host={socket}",
        "postgresql://{user}:p@/s3cret@/postgres?host={socket}",
        "postgresql://{user}:p@:s3cret@/postgres?host={socket}",
        "postgresql://{user}:p@?s3cret=1@/postgres&host={socket}",
        "postgresql:///{user}:s3cret@/postgres?host={socket}",
        "mysql://{user}:{secret}@/postgres?host={socket}",
        "host={socket} user={user} password={secret}",
    ],
)
def test_no_error_shows_the_password(postgres, shell, monkeypatch, url):
    address = url.format(user=USER, secret=quote(PASSWORD, safe=""), socket=postgres.folder)
    monkeypatch.setenv("AFFECTBENCH_DATABASE_URL", address)
    monkeypatch.setenv("PGHOST", str(postgres.folder))
    with pytest.raises((Refused, OSError)) as failure:
        open_workspace().corpora()
    shown = shell("data", "list", status=1).output
    assert shown.startswith("error: ")
    assert "s3cret" not in shown + "".join(traceback.format_exception(failure.value))
