"""Numerical building blocks that several models share: arrays in, arrays out."""
