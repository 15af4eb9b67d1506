"""Users' files in, labelled tables out. Nothing after a reader sees a raw label."""
