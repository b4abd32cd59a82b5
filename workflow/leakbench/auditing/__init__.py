"""`leakbench audit` and `leakbench.audit()`: a study from a few arguments."""
