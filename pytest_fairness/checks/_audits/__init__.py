"""Audits of applications: who a person is changes, and what happens to them is compared."""
