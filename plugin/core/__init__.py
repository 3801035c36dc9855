"""Arrays and files in, arrays out. Nothing here imports FiftyOne."""
