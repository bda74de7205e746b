import affectbench


def test_clearing_the_cache_frees_the_models_too_and_loses_no_entry(shell, tmp_path):
    affectbench.import_corpus("msp-podcast", affectbench.write_miniature("msp-podcast", tmp_path / "msp"))
    (result,) = affectbench.run("msp-dimensional", "logmel", "linear")
    assert "trained models" in shell("cache").stdout
    shell("cache", "clear")
    assert affectbench.cache_contents().empty
    assert affectbench.board("msp-dimensional").rows[0].score == result.score
