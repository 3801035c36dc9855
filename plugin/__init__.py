"""Everything that works without the App: the analyses, their storage and the commands."""
