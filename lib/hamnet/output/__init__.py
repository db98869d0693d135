"""What the commands and the notebooks write: whole files, safe tables and figures."""
