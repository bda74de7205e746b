import json

import pytest

import affectbench
from affectbench.access.admission import team_for_token
from affectbench.base.errors import Forbidden
from tests.support.challenges import CLIPS, install
from tests.support.studies import open_study


def test_a_token_is_printed_alone_and_only_its_hash_is_kept(shell, tmp_path):
    (token,) = shell("team", "add", "Red Team").stdout.splitlines()
    assert team_for_token(tmp_path / "workspace", token) == "Red Team"
    assert all(token[4:].encode() not in file.read_bytes() for file in (tmp_path / "workspace").iterdir())


def test_a_token_can_be_replaced_and_revoked(database, shell):
    first = shell("team", "add", "red").stdout
    second = shell("team", "replace", "red").stdout
    assert (team_for_token(None, first), team_for_token(None, second)) == (None, "red")
    shell("team", "revoke", "red")
    assert team_for_token(None, second) is None
    (team,) = json.loads(shell("team", "list", "--format", "json").stdout)
    assert (team["name"], team["revoked"], team["entries"]) == ("red", True, 0)
    log = json.loads(shell("host", "--log", "--format", "json").stdout)
    assert [line["action"] for line in log] == ["team added", "token replaced", "token revoked"]
    assert 'Did you mean "red"' in shell("team", "revoke", "rad", status=1).stderr


@pytest.mark.parametrize("name", ["RED  team", "ｒｅｄ team", "a/b", "", "two\nlines", "x" * 101])
def test_a_name_that_could_pass_for_another_is_refused(shell, name):
    shell("team", "add", "Red Team")
    assert shell("team", "add", name, status=1).stdout == ""


def test_a_visitor_can_do_nothing_that_an_organiser_does(tmp_path):
    study = open_study(tmp_path / "workspace", CLIPS)
    install(study)
    affectbench.add_team("red", workspace=study)
    for call, *given in (
        (affectbench.add_team, "blue"),
        (affectbench.replace_token, "red"),
        (affectbench.revoke_token, "red"),
        (affectbench.list_teams,),
        (affectbench.audit_log,),
        (affectbench.host, tmp_path / "challenge.toml"),
        (affectbench.end_hosting,),
        (affectbench.write_kit, tmp_path / "kit"),
        (affectbench.backup, tmp_path / "copy"),
    ):
        with pytest.raises(Forbidden):
            call(*given, workspace=study.as_visitor("red"))
