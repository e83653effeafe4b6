"""Presents evaluation results: tables in a terminal, and the HTML report."""
