step("template_data", "Split a data set into the attacker's background and the sources.", 2000, 20)
step("create_templates", "Protect the sources.", 2000, 20)
step("train_template_attacker", "Fit an attack on the background.", 3500, 60, gpu=True)
step("reconstruct_templates", "Reconstruct the sources from their templates.", 3000, 60, gpu=True)
step(
    "recognise_digits", "Train the classifier that reads reconstructed digits.", 3000, 20, gpu=True
)
step("score_templates", "Measure the attacks, and what the authorised user gets.", 3000, 30)
