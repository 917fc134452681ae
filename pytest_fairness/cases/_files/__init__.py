"""Parsers of case files. Each gives items, which ``_cases`` turns into rows."""
