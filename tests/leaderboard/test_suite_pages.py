import pytest

import affectbench
from affectbench.access.viewers import open_workspace
from affectbench.leaderboard.views.pages import VIEWS
from tests.support.chart_reading import compiled
from tests.support.page_reading import read
from tests.support.suites import SUITES, enter, open_suites


@pytest.fixture(scope="module")
def suites(tmp_path_factory):
    workspace = open_workspace(tmp_path_factory.mktemp("suites"))
    open_suites(workspace.path)
    tasks = [*SUITES["world"], *SUITES["errors"], "east-takes"]
    enter("poor", tasks, 0.9, workspace=workspace)
    enter("good", tasks, 0.1, seed=1, workspace=workspace)
    enter("good", tasks, 0.5, seed=2, condition="snr0", workspace=workspace)
    return workspace


@pytest.mark.parametrize("task", ["world", "errors", "south-heat", "east-mood"])
def test_every_page_of_a_suite_or_an_error_has_valid_charts_and_no_refusal(suites, task):
    for name in VIEWS.keys() - ({"analysis", "submit"} if task in SUITES else set()):
        page = read(suites, name, task, entry="good")
        assert "Back to the overview" not in page.text, page.text
        for chart in page.charts:
            compiled(chart)


def test_a_suites_pages_show_each_task_and_lead_to_its_own_split(suites):
    best = affectbench.board("world", workspace=suites).rows[0]
    scores = [f"{best.targets[task]:.3f}" for task in SUITES["world"]]
    cells = read(suites, "board", "world").rows[0]
    assert cells[:3] == ["1", "good", f"{best.score:.4f}"] and cells[4:7] == scores
    assert [row[0] for row in read(suites, "compare", "world").rows] == SUITES["world"]
    for name in ("entry", "task"):
        links = [link.get("href") for link in read(suites, name, "world", entry="good").tree.iter("a")]
        assert any("task=north-mood&split=test" in link for link in links)
        assert any("task=south-mood&split=all" in link for link in links)


def test_a_suite_offers_only_the_conditions_that_all_its_tasks_have(tmp_path):
    workspace = open_workspace(tmp_path)
    open_suites(workspace.path)
    first, second = SUITES["errors"]
    enter("good", [first, second], 0.1, runs=1, workspace=workspace)
    enter("good", [first], 0.5, runs=1, condition="snr0", workspace=workspace)
    assert "Robustness" in read(workspace, "board", first).text
    assert "Robustness" not in read(workspace, "board", "errors").text
    enter("good", [second], 0.5, runs=1, condition="snr0", workspace=workspace)
    assert "Robustness" in read(workspace, "board", "errors").text


def test_a_suite_is_compared_on_the_metric_in_the_address(suites):
    by_wa = affectbench.compare("world", "good", "poor", metric="wa", workspace=suites)
    assert f"{by_wa.score_b:.4f}" in read(suites, "compare", "world", metric="wa").text


def test_the_lowest_error_leads(suites):
    page, (good, poor) = read(suites, "board", "errors"), affectbench.board("errors", workspace=suites).rows
    assert "good leads" in page.text and f"It is {poor.score - good.score:.3f} ahead" in page.text
    assert f"{min(good.run_scores):.4f}" in page.rows[0]
    assert page.chart("each task")["score"].tolist() == pytest.approx(
        [*good.targets.values(), *poor.targets.values()], abs=1e-5
    )


def test_a_cross_validated_page_shows_both_scores_and_marks_shared_speakers(suites):
    best, page = (
        affectbench.board("east-takes", workspace=suites).rows[0],
        read(suites, "board", "east-takes"),
    )
    assert [page.rows[0][i] for i in (2, 4, 5)] == [
        f"{figure:.4f}" for figure in (best.pooled, best.fold_mean, best.fold_sd)
    ]
    for name in VIEWS.keys() - {"submit"}:
        assert "shared speakers" in read(suites, name, "east-takes", entry="good").text
