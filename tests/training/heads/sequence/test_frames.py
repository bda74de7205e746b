import numpy as np
from sklearn.preprocessing import StandardScaler

from affectbench.training.heads.sequence.frames import read_joined, scaler_of
from tests.support.sequence_examples import noise, stream_of


def test_joined_streams_of_different_rates_line_up_in_time():
    slow = stream_of([[[1], [2]], [[9]]])
    fast = stream_of([[[10], [11], [20], [21]], [[90]]])
    frames, lengths = read_joined([slow, fast], np.array([1, 0]))
    assert frames.tolist() == [[9, 90], [1, 10], [1, 11], [2, 20], [2, 21]]
    assert lengths.tolist() == [1, 4]


def test_scaling_matches_scikit_learn_with_a_huge_mean_and_a_constant_column():
    clips = [np.float32(frames * [1, 0.01, 0, 1e-6] + [0, 1e3, 0.1, 0]) for frames in noise(70, 4)]
    frames = np.concatenate(clips)
    expected = StandardScaler().fit(frames.astype(float))
    scaler = scaler_of([stream_of(clips)])
    np.testing.assert_allclose(scaler.mean, expected.mean_, rtol=1e-6)
    np.testing.assert_allclose(scaler.scale, expected.scale_, rtol=1e-6)
    np.testing.assert_allclose(scaler.apply(frames), expected.transform(frames), atol=0.01)
