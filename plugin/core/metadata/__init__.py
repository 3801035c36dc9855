"""Plain facts about images, and statistics of them."""
