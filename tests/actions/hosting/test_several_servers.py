import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import affectbench
from affectbench.access.quotas import OverQuota
from affectbench.actions.hosting.entering import enter
from affectbench.store import database as store
from tests.support.challenges import CLIPS, install, uploads
from tests.support.studies import open_study


def test_servers_that_share_only_the_database_cannot_pass_the_quota(database, tmp_path, monkeypatch):
    """Each thread has its own connections and its own lock, as each server has."""
    study = open_study(tmp_path / "workspace", CLIPS)
    install(study, max_entries=3)
    affectbench.add_team("red", workspace=study)
    files = [uploads(study, seed=seed) for seed in range(12)]
    own = cache(lambda url, thread: store.Database(url))
    monkeypatch.setattr(store, "_connect", lambda url, inode: own(url, threading.get_ident()))
    together = threading.Barrier(len(files))

    def attempt(number):
        engine = study.database.engine
        together.wait(60)
        try:
            return enter("heat", files[number], f"try {number}", workspace=study.as_visitor("red")).tries_left
        except OverQuota:
            return -1
        finally:
            engine.dispose()

    with ThreadPoolExecutor(len(files)) as threads:
        assert sorted(threads.map(attempt, range(len(files)))) == [-1] * 9 + [0, 1, 2]
