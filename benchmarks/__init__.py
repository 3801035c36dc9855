"""Eigenlens beside plain scripts and peer tools, timed in one run. Each public file is one benchmark."""
