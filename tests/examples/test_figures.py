from tests.support.manual import run_page


def test_figures(tmp_path):
    run_page("docs/figures.md", tmp_path)
    for name, start in {"scores.pdf": b"%PDF", "confusion.svg": b"<svg", "gender.png": b"\x89PNG"}.items():
        assert (tmp_path / name).read_bytes().startswith(start)
