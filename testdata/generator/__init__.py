"""The graphs that generate.py writes."""
