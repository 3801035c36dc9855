"""The tags that record decisions."""

TAG = "remove"
KEEP = "keep"
OPPOSITE = {TAG: KEEP, KEEP: TAG}
