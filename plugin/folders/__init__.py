"""A folder goes in as people have it, and the same folder comes out without what was removed."""
