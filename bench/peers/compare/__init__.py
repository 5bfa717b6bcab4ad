"""Runs Freshet and its peers side by side."""
