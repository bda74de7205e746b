import affectbench
from tests.support.manual import blocks, cells, output_of

HI_KIA = ["hi-kia/egemaps", "hi-kia/none", "hi-kia/encoder", "hi-kia/context", "hi-kia/all"]


def stored(task, **options):
    """Each entry's score, as the commands print it."""
    table = affectbench.board(task, **options).table
    return {name: f"{score:.4f}" for name, score in zip(table["name"], table["score"], strict=True)}


def test_recipes(desk):
    desk.download_models()
    desk.import_emodb("1[34]a01[FLW]*")
    desk.import_hume()
    results = desk.run_page("docs/recipes.md", {"TASK": "emodb-loso", "FEATURES": "egemaps"})

    printed = output_of(results, "--plan")
    assert printed.count("to run") == 7 * 4
    suite = affectbench.board("avb").table
    assert len(suite) == 7 and set(suite["runs"]) == {20}
    maxima = cells(printed, "w2v2-lr-vad")[0]
    assert maxima[1:3] == [f"{affectbench.entry('avb-high', 'w2v2-lr-vad/mlp').score.max:.4f}", "0.6523"]
    scores = stored("emodb-loso")
    assert [cells(printed, name)[0][1] for name in HI_KIA] == [
        scores[f"{name},epochs=3"] if name != HI_KIA[0] else scores[name] for name in HI_KIA
    ]
    (compared,) = cells(output_of(results, "affectbench compare"), "egemaps/mlp", "egemaps/linear")
    assert compared[2:4] == [scores["egemaps/mlp"], scores["egemaps/linear"]]


def test_the_recipe_that_shows_the_format(desk, shell):
    desk.import_emodb("1[34]a01[FLW]*")
    (recipe,) = (block.code for block in blocks("docs/recipes.md") if block.language == "toml")
    (desk.folder / "mine.toml").write_text(recipe)
    (compared,) = cells(shell("run", "--recipe", desk.folder / "mine.toml").stdout, "emodb-loso", "network")
    assert compared[2] == "linear" and set(stored("emodb-loso")) == {"linear", "network"}


def test_fine_tuning(desk):
    desk.download_models()
    desk.clone()
    desk.import_hi_kia()
    desk.import_emodb("1[34]a01[FLW]*")
    whole = desk.emodb("[01][13]a01[FNW]*", "whole")
    results = desk.run_page("docs/fine-tuning.md", {"EMODB_FOLDER": whole})

    printed, scores = output_of(results, "--head finetune"), stored("hikia-loso")
    assert cells(printed, "emodb-loso")[0][2:4] == [*stored("emodb-loso").popitem()]
    assert [cells(printed, name)[0][1] for name in HI_KIA] == [scores[name] for name in HI_KIA]
    assert cells(printed, "hi-kia/context")[0][2] == "0.6851"
    assert cells(output_of(results, "emodb_split.py"), "test")[0] == ["test", "3", "1", "3", "3"]
    assert set(stored("emodb-split")) == {
        'hi-kia/context,batch=4,epochs=15,w2v2-base="w2v2-base,precision=bf16"',
        "hi-kia/none,batch=4,epochs=15",
        "hi-kia/none",
        "hi-kia/egemaps",
        "w2v2-base,layer=best/linear",
    }
