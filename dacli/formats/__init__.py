"""The files that steps exchange. Nothing here imports torch."""
