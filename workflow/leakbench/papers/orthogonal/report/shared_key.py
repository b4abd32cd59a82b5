"""What one key for all gives away, apart from what protected enrolment does."""

import pandas as pd

from leakbench.metrics.verdict_shares import Row
from leakbench.report.labels import ENROLS_PLAIN, attack_label, attack_order
from leakbench.report.measurements import cell, pivot
from leakbench.report.parts import Table

KEYS = {"sample": "a key per utterance", "subject": "a key per speaker", "system": "one shared key"}
INFORMED = ("lazy-informed", "semi-informed")


def shared_key_table(rows: pd.DataFrame) -> Table | None:
    rows = rows[(rows.role == "attack") & rows.key_scope.isin(KEYS)].dropna(subset="n_keys")
    # Where the scheme itself has one key, each attacker enrols as it does under any other scope.
    is_added = not ((rows.key_scope == "system") & (rows.attack == "protected-enrolment")).any()

    def enrols_plain(row: Row) -> bool:
        is_protected = row["threat"] in INFORMED or (is_added and row["key_scope"] == "system")
        return row["attack"].endswith(ENROLS_PLAIN) or not is_protected

    stems = rows.attack.str.removesuffix(ENROLS_PLAIN).replace("protected-enrolment", "ignorant")
    rows = rows.assign(stem=stems, order=stems.map(attack_order))[rows.metric == "eer"]
    rows = rows[rows.stem.isin(rows.stem[rows.key_scope == "system"])]
    rows = rows.assign(protected=[not enrols_plain(row) for row in rows.to_dict("records")])
    rows = rows.sort_values(["order", "n_keys", "protected", "key_scope", "value"])
    enrolments = {False: "plain enrolment", True: "protected enrolment"}
    cells = [
        (
            {"Attack": attack_label(row["stem"]), "N": f"{row['n_keys']:g}"},
            f"EER (%), {enrolments[row['protected']]}: {KEYS[row['key_scope']]}",
            cell(row),
        )
        for row in rows.to_dict("records")
    ]
    note = (
        "Neighbouring columns differ in one thing: how the attacker enrols, or whether enrolment "
        "and trials share a key, as they would in a deployment. A shared key is one draw, and the "
        "intervals leave out how keys vary."
    )
    title = "Protected enrolment, and a shared key"
    return pivot("speech-shared-key", title, cells, note, ["Attack", "N"])
