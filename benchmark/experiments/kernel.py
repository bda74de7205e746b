"""A head for further.toml: class-balanced ridge regression with a Gaussian kernel."""

from sklearn.decomposition import KernelPCA
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline

gaussian = make_pipeline(
    KernelPCA(kernel="rbf"), RidgeClassifierCV(alphas=(0.001, 0.01, 0.1, 1), class_weight="balanced")
)
