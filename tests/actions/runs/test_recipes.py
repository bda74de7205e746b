import json
import shlex

import pytest
from scipy.stats import ttest_rel

from affectbench.access.viewers import open_workspace
from affectbench.actions.data.importing import import_corpus
from affectbench.actions.runs.recipes import plan_recipe, run_recipe
from affectbench.actions.runs.stored_results import entry_origin
from affectbench.base.errors import Refused
from affectbench.corpora.synthetic import write_miniature
from affectbench.output.run_sheets import recipe_sheets
from affectbench.scoring.reference import reference_of
from affectbench.training import scheduling
from affectbench.training.recipe import changed, load_recipe
from affectbench.training.system import System
from benchmark.fixtures.tiny_models import tiny_model

TASKS = ["avb-high", "avb-two", "avb-culture", "avb-type"]
FEATURES = ["egemaps", "compare", "w2v2-lr", "w2v2-lr-300", "w2v2-lr-960", "w2v2-lr-er", "w2v2-lr-vad"]
OWN = """
tasks = ["avb-two", "avb-type"]
[defaults]
head = "linear"
[[systems]]
features = "logmel"
[[systems]]
name = "net"
features = "logmel"
head = "mlp,units=8"
seeds = 2
"""


@pytest.fixture
def hume(tmp_path):
    import_corpus("hume-vb", write_miniature("hume-vb", tmp_path / "hume"))


@pytest.fixture
def own(tmp_path):
    def write(text=OWN):
        (folder := open_workspace().path / "recipes").mkdir(parents=True, exist_ok=True)
        (folder / "own.toml").write_text(text)
        return "own"

    return write


def origin(score):
    workspace = open_workspace()
    reference = reference_of(workspace.catalogue.task(score.task), workspace.manifest("hume-vb"), score.split)
    return entry_origin(workspace, reference, score.name)


def test_the_avb_recipe_prints_the_papers_tables_beside_its_figures(hume, monkeypatch):
    pytest.importorskip("opensmile")
    monkeypatch.setattr(scheduling, "CLIPS_WORTH_PROCESSES", 10**6)
    swaps = {
        name: f"{name},model={tiny_model('audeering' if name in FEATURES[5:] else 'wav2vec2-large')}"
        for name in FEATURES[2:]
    }
    done = run_recipe("avb-wav2vec2", seeds=3, settings={"epochs": 1, "units": "8/4"}, swaps=swaps)
    scores = {(outcome.system, outcome.result.task): outcome.result for outcome in done.outcomes}
    assert list(scores) == [(features, task) for features in FEATURES for task in TASKS]
    assert [origin(scores["egemaps", task]).selected_on_scored_split for task in TASKS] == [False] * 3 + [
        True
    ]

    maxima, means, comparisons = recipe_sheets(done)
    first = scores["egemaps", "avb-high"]
    assert maxima.columns[:3] == ("system", "avb-high CCC", "reported") and "avb-type† UAR" in maxima.columns
    assert maxima.rows[0][:3] == ["egemaps", max(first.runs), 0.4896]
    assert means.rows[0][:3] == ["egemaps", f"{first.score:.3f} ± {first.sd:.3f}", "0.485 ± 0.003"]
    assert "synthetic" in " ".join(means.notes)
    paired = ttest_rel(scores["w2v2-lr-er", "avb-two"].runs, scores["w2v2-lr-vad", "avb-two"].runs)
    assert [p.value for p in comparisons.rows[1][5:]] == [pytest.approx(paired.pvalue), 0.66]


def test_everything_missing_is_listed_before_any_work(monkeypatch):
    monkeypatch.setattr("affectbench.base.extras.find_spec", lambda name: None)
    with pytest.raises(Refused) as refusal:
        run_recipe("avb-wav2vec2")
    assert all(word in str(refusal.value) for word in ("hume-vb", '"opensmile" extra', '"models" extra'))
    assert not open_workspace().path.exists()


def test_a_missing_model_stops_the_recipe_before_the_first_extraction(hume, tmp_path):
    swaps = {"egemaps": "logmel", "w2v2-lr": f"hf,model={tmp_path}/absent"}
    with pytest.raises(Refused, match="absent"):
        run_recipe("avb-wav2vec2", only=["egemaps,w2v2-lr"], swaps=swaps)
    assert not open_workspace().models.exists()


def test_a_plan_needs_no_data_and_no_model(shell):
    steps = json.loads(shell("run", "--recipe", "avb-wav2vec2", "--plan", "--format", "json").stdout)
    assert len(steps) == 28 and all("hume-vb" in step["status"] for step in steps)


def test_a_narrowed_recipe_runs_part_and_the_rest_later(hume, own, shell):
    recipe, quick = own(), {"epochs": 1}
    (score,) = run_recipe(recipe, ["avb-type"], only=["net"], settings=quick).results
    assert (score.name, len(score.runs)) == ("net,epochs=1", 2)
    assert [step.status for step in plan_recipe(recipe, settings=quick)] == ["to run"] * 3 + ["stored"]
    assert "already stored" in shell(*shlex.split(origin(score).command)[1:]).stderr
    whole = shell("run", "--recipe", recipe, "--set", "epochs=1", "--format", "markdown")
    assert whole.stderr.count("already stored") == 1 and "| net |" in whole.stdout
    assert "departs from the recipe: --set epochs=1" in whole.stdout
    assert {step.status for step in plan_recipe(recipe, settings=quick)} == {"stored"}


def test_a_recipes_tables_show_only_what_applies(hume, own):
    text = OWN.replace('"logmel"\n[[', '"logmel"\nreported = "egemaps"\n[[') + 'reported = "compare"\n'
    recipe = own(text + '[[comparisons]]\na = "net"\nb = "logmel"')
    scores = recipe_sheets(run_recipe(recipe, ["avb-two"], only=["logmel"]))[0]
    shown = {row[0] for row in scores.rows}
    assert {"logmel", "w2v2-lr"} <= shown and "compare" not in shown and "seeds" not in scores.title
    comparisons = recipe_sheets(run_recipe(recipe, ["avb-two"], settings={"epochs": 1}))[-1]
    assert comparisons.columns[-1] == "p" and len(comparisons.rows[0]) == len(comparisons.columns)


def test_a_recipe_on_a_split_without_labels_writes_files(hume, own, shell):
    assert (
        "submission file" in shell("run", "--recipe", own(), "--features", "logmel", "--split", "test").stdout
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds = 2", "seed = 2", 'Did you mean "seeds"'),
        ("[defaults]", "[default]", 'Did you mean "defaults"'),
        ('head = "linear"', "", "names no head"),
        ('head = "linear"', "seeds = 0", "valid\n  defaults, seeds: should be"),
        ('name = "net"', "", "Give each a name"),
        ("seeds = 2", '[[comparisons]]\na = "net"\nb = "logmell"', 'Did you mean "logmel"'),
        ("seeds = 2", 'validation = "test"', "validation"),
    ],
)
def test_a_faulty_recipe_is_refused(own, old, new, message):
    with pytest.raises(Refused, match=message):
        plan_recipe(own(OWN.replace(old, new)))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"only": ["nett"]}, "net"),
        ({"settings": {"epoch": 1}}, "epochs"),
        ({"swaps": {"logmell": "x"}}, "logmel"),
    ],
)
def test_a_change_that_would_change_nothing_is_refused(own, changes, message):
    with pytest.raises(Refused, match=f'Did you mean "{message}"'):
        plan_recipe(own(), **changes)


def test_the_avb_recipe_is_the_papers_protocol(tmp_path):
    recipe = load_recipe("avb-wav2vec2", tmp_path)
    assert [(s.features, s.head, s.seeds) for s in recipe.systems] == [(name, "mlp", 20) for name in FEATURES]


def test_a_swap_reaches_teachers_and_settings_that_name_the_extractor():
    system = System(
        name="s", features="a,layer=2", head="linear", teacher="b+words,asr=a", teacher_head="linear"
    )
    swapped = changed(system, None, {"C": "2"}, {"a": "hf,model=tiny"})
    assert (swapped.features, swapped.teacher) == ("hf,layer=2,model=tiny", "b+words,asr=tiny")
    assert (swapped.name, swapped.head, swapped.teacher_head) == ("s,C=2,a=hf", "linear,C=2", "linear,C=2")
    assert changed(system, None, {}, {"a": "a,precision=bf16"}).name == 's,a="a,precision=bf16"'
