import sys

from affectbench.features.failures import prints_diverted


def test_a_thread_that_outlives_its_extraction_leaves_standard_output_alone(capsys):
    stdout = sys.stdout
    with prints_diverted():
        late = prints_diverted()
        late.__enter__()
        print("noise")
    late.__exit__(None, None, None)
    assert sys.stdout is stdout and capsys.readouterr() == ("", "noise\n")
