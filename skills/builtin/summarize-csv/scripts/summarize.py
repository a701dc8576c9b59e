"""Summarize a CSV file."""
