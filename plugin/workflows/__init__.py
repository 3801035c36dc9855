"""What spans several analyses: the survey, decisions, the export and the report."""
