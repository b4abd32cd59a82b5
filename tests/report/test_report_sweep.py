import pandas as pd
import pytest
from report.invented import sweep

from leakbench.papers.orthogonal.report.sweep import sweep_section


@pytest.mark.parametrize(
    ("attacker", "authorised", "helps"), [(95, 4, True), (95, 30, False), (10, 4, False)]
)
def test_a_setting_helps_if_it_hides_the_words_and_keeps_the_service(attacker, authorised, helps):
    rows = sweep(
        "noise_snr_db",
        success={float("inf"): 100, 20: 2},
        attacker_wer={float("inf"): 3, 20: attacker},
        authorised_wer={float("inf"): 3, 20: authorised},
    )
    intro = sweep_section(pd.DataFrame(rows)).intro
    assert intro.startswith("No setting") != helps
    assert "first falls below half at 20 dB" in intro
