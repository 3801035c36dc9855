"""The kinds of oddity, in plain words."""

KINDS = {
    "blank": "Blank or nearly black",
    "cut off": "Partly cut off",
    "dark": "Far too dark",
    "overexposed": "Overexposed",
    "blurred": "Blurred",
    "noisy": "Noisy",
    "turned": "Turned, with black corners",
    "label": "Does not look like its label",
    "subject": "Does not look like the others",
    "stamp": "The same text or banner",
    "spot": "Has a spot that the others lack",
    "look": "Looks unusual",
}
"""The likeliest to be junk come first. Runs store positions in this table, so those may not change."""

NAMES = list(KINDS)
BLANK, LABEL, SUBJECT, STAMP, SPOT, LOOK = map(
    NAMES.index, ("blank", "label", "subject", "stamp", "spot", "look")
)
FAULTS = slice(BLANK, LABEL)
"""The kinds that `measure_faults` measures."""
