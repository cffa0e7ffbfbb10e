"""One module per command, and what they share. These functions are the Python API."""
