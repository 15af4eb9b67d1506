"""The job kind: its file, inputs, units and tables."""
