"""Ecological inference from precinct returns."""
