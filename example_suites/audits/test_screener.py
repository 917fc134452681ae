"""A résumé screener: a document goes in, and a dict comes out."""

from pytest_fairness import checks


def test_screening(screen):
    audit = checks.audit(screen, "resumes/", attribute="gender")
    assert abs(audit.shift("score")) < 5
    assert audit.gap("score") < 5
