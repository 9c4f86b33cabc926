"""The report's words: on the data, the design, the methods and the verdicts."""
