"""Vote by race in every district."""
