import shutil
import sys
from pathlib import Path

import tiny
import yaml
from audit.inputs import quick_speech
from integration.lab import ROOT


def test_an_installed_wheel_audits_away_from_the_checkout(lab, checkpoint, tmp_path):
    lab(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site-packages", "zip")
    lab.variables["PYTHONPATH"] = str(tmp_path / "site-packages")
    project = lab(sys.executable, "-c", "import leakbench.project as p; print(p.PROJECT)")
    assert project.startswith(str(tmp_path))

    audit = (sys.executable, "-m", "leakbench", "audit", "--cores=1")
    assert "(broken)" in lab(*audit, "faces.csv", "templates.npy", "--config=quick.yaml")
    Path("speech.yaml").write_text(yaml.safe_dump({"speech": quick_speech(checkpoint)}))
    speech = (tiny.DEMO_CORPUS / "test", "--scheme=mcadams", "--config=speech.yaml", "-n")
    assert "mcadams-ignorant" in lab(*audit, *speech)  # an attack of config/defaults.yaml
    assert Path(project.strip(), "examples/resynthesis.py").is_file()  # which `survey` names
