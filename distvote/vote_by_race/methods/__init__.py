"""Labelled methods: no job file, store or cluster."""
