"""A module for each part of the report. Each has `run(bench)`, and says what it measures."""
