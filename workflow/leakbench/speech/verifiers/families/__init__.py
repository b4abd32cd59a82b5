"""One module for each family of verifiers. Any module here is found, and has:

KIND                        a few words for messages
claims(path)                whether this file or folder is of the family, and of no other
check(path, name, trusted)  raises InputError; a hub model's folder has no weights yet
load(path, precision)       a Verifier that bears threads, and 0.5 to 40 s that are not silent
store(path, out)            writes to the folder `out` all that `load` needs

Only the last two may import torch.
"""
