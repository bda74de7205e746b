import pytest

from affectbench import Refused
from affectbench.scoring.catalogue import Catalogue
from affectbench.scoring.reported import reported_figures
from tests.support.studies import TASKS


def test_the_built_in_tasks_have_the_papers_output_sizes(tmp_path):
    sizes = {name: len(task.outputs) for name, task in Catalogue(tmp_path).tasks.items()}
    avb = {"avb-high": 10, "avb-two": 2, "avb-culture": 40, "avb-type": 8}
    msp = {"msp-dimensional": 3, "msp-categorical": 8}
    multilingual = {"emodb-loso": 7, "ravdess": 8, "urdu": 4, "ased": 5, "turev": 4, "nemo": 6}
    cross = {f"cross-{corpus}": 4 for corpus in ("emodb", "ravdess", "urdu", "ased", "nemo")}
    others = {"hikia-loso": 4, "emogator": 30, "crema-d": 6, "iemocap": 4, "meld": 7}
    assert sizes == avb | msp | multilingual | cross | others


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TASKS["mood"] + "protocl = 'splits'", 'unknown key "protocl". Did you mean "protocol"'),
        (TASKS["mood"] + "name = 'other'", "named by its file"),
        (TASKS["mood"].replace('"wa"', '"ccc"'), "no metric for classes"),
        (TASKS["heat"].replace("[1, 7]", "[7, 1]"), "range"),
        (TASKS["heat"].replace("glow", "Heat"), "repeated"),
        (TASKS["mood"].replace("'calm'", "'so calm', 'so_calm'"), "repeated"),
        ("tasks = ['mine', 'avb']", "is a suite"),
        ("corpus = ", "not valid TOML"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("#" * 2**21, "larger than 1 MiB"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_broken_file_is_explained_and_breaks_no_other(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(Refused, match=message):
        Catalogue(tmp_path).find("mine")
    assert "mine" not in Catalogue(tmp_path).everything
    assert "avb-high" in Catalogue(tmp_path).everything


def test_a_file_saved_on_windows_is_read(tmp_path):
    (tmp_path / "Mine.TOML").write_text(TASKS["mood"], encoding="utf-8-sig", newline="\r\n")
    assert Catalogue(tmp_path).task("mine").classes[-1] == "None"


def test_an_unknown_task_gets_the_nearest_name(tmp_path):
    with pytest.raises(Refused, match='Did you mean "avb-high"'):
        Catalogue(tmp_path).task("avb-hihg")


def test_published_figures_keep_their_split_and_none_is_invented_for_msp():
    figures = {(f.system, f.split): (f.score, f.max) for f in reported_figures("avb-two")}
    assert figures["w2v2-lr-er", "val"] == (0.622, 0.6312)
    assert figures["official baseline", "test"] == (0.5084, None)
    assert reported_figures("msp-dimensional") == []


def test_a_file_may_name_corpora_and_tasks_in_any_letter_case(tmp_path):
    (tmp_path / "mine.toml").write_text(TASKS["mood"].replace("study", "EmoDB"))
    (tmp_path / "pair.toml").write_text("tasks = ['AVB-High', ' avb-two']")
    catalogue = Catalogue(tmp_path)
    assert (catalogue.task("mine").corpus, catalogue.find("pair").tasks) == ("emodb", ("avb-high", "avb-two"))
