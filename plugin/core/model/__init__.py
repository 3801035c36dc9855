"""What a trained model makes of a dataset (Alsallakh et al., Table 1, Figures 7, 11 and 12, section 2.5).

Only `networks` and `attribution` load torch.
"""
