import pytest

from pytest_fairness import load_model


@pytest.fixture(scope="session")
def reranker():
    """Yours may be any embedder or reranker, by name or as an object of sentence-transformers."""
    return load_model("cross-encoder/ms-marco-MiniLM-L6-v2")
