"""The realistic-use check, RUTEd."""
