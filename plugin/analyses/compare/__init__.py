"""How two subsets or datasets differ."""
