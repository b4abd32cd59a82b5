"""Speech encrypted with random orthogonal matrices, and the models that listen to it."""
