"""Template-protection schemes, one file each.

`responses` gives a scheme's values before it quantises them. It uses only what NumPy arrays and
torch tensors have in common, so that an attack can follow its gradient.
"""
