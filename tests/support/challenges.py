"""A small hosted challenge, on the study of studies.py, and its API in this process."""

from datetime import UTC, datetime, timedelta

import numpy as np
import tomli_w
from starlette.applications import Starlette
from starlette.testclient import TestClient

import affectbench
from affectbench.access.admission import Admission
from affectbench.access.challenges import installed
from affectbench.access.parts import published
from affectbench.access.scope import scope_of
from affectbench.access.viewers import open_workspace
from affectbench.http.app import api_mount
from affectbench.store.models import ChallengeRow
from affectbench.tables import Upload
from tests.support.studies import guesses, study_clips

NOW = datetime.now(UTC)
OPEN = {"opens": NOW - timedelta(days=2), "closes": NOW + timedelta(days=2)}
CLOSED = {"opens": NOW - timedelta(days=2), "closes": NOW - timedelta(days=1)}
UPCOMING = {"opens": NOW + timedelta(days=1), "closes": NOW + timedelta(days=2)}


def challenge_clips():
    """Ten test speakers, and two each for train, val and test2. A clip's id gives its mood away."""
    clips = study_clips(speakers=16)
    splits = {"s10": "train", "s11": "train", "s12": "val", "s13": "val", "s14": "test2", "s15": "test2"}
    clips["split"] = clips["speaker"].map(splits).fillna("test")
    clips["id"] = "clip-" + clips["mood"] + "-" + clips["id"].str[1:]
    return clips.sort_values("id", ignore_index=True)


CLIPS = challenge_clips()
TEST = CLIPS[CLIPS["split"] == "test"]


def phase(**changes):
    """No daily limit unless one is given. A key that is None is left out of the file."""
    given = {
        "name": "final",
        "tasks": ["both"],
        "split": "test",
        "max_per_day": "unlimited",
        **OPEN,
        **changes,
    }
    return {key: value for key, value in given.items() if value is not None}


def install(workspace, *phases, replace=False, secret="seeded", **changes):
    """A given `secret` makes the draw the same in every run."""
    with open_workspace(workspace).database.write() as session:
        if secret and not session.query(ChallengeRow).count():
            session.add(ChallengeRow(secret=secret, revision="", held=[]))
    file = open_workspace(workspace).path.parent / "challenge.toml"
    file.write_text(tomli_w.dumps({"name": "Moods", "phases": list(phases) or [phase(**changes)]}))
    return affectbench.host(file, replace=replace, workspace=workspace)


def part_ids(workspace, part, task="heat"):
    """The organiser's knowledge of which clips are in a part."""
    return scope_of(workspace, workspace.catalogue.task(task), "test", part).reference.ids


def opaque(workspace, split="test", task="heat"):
    """From each clip's own id to the one that teams know."""
    whole = scope_of(workspace, workspace.catalogue.task(task), split).whole
    known, order = published(installed(workspace), whole)
    return dict(zip(whole.ids[order], known.ids, strict=True))


def as_uploads(workspace, tables, split="test"):
    names = opaque(workspace, split)
    texts = [table.assign(id=table["id"].map(names)).to_csv(index=False) for table in tables]
    return [Upload(f"seed-{seed}.csv", text.encode()) for seed, text in enumerate(texts)]


def uploads(workspace, task="heat", split="test", **options):
    return as_uploads(workspace, guesses(CLIPS[CLIPS["split"] == split], task, **options), split)


def form(files, **fields):
    return {"data": fields, "files": [("files", (file.name, file.content)) for file in files]}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def api(workspace):
    """Use it in a `with` block, which keeps one event loop for all its requests."""
    return TestClient(
        Starlette(routes=[api_mount(Admission(open_workspace(workspace)))]), base_url="http://127.0.0.1"
    )


def plain_ccc(clips, table, ids):
    """The mean CCC on these clips, from its definition."""
    truth, guess = (frame.set_index("id").loc[ids, ["heat", "glow"]].to_numpy() for frame in (clips, table))
    covariance = ((truth - truth.mean(0)) * (guess - guess.mean(0))).mean(0)
    return float(
        np.mean(2 * covariance / (truth.var(0) + guess.var(0) + (truth.mean(0) - guess.mean(0)) ** 2))
    )
