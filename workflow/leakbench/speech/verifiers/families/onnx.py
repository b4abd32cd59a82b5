"""The ONNX files of WeSpeaker and 3D-Speaker, on 80 Kaldi filter banks less their mean."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from leakbench.audio import SAMPLE_RATE
from leakbench.errors import InputError

KIND = "an ONNX file of WeSpeaker or 3D-Speaker"
_BANKS = 80


@dataclass(frozen=True)
class Toolkit:
    names: tuple[str, str]  # that its export script gives the input and the output
    window: str
    full_scale: int


# From WeSpeaker's export_onnx.py and infer_onnx.py, and 3D-Speaker's FBank and
# export_speaker_embedding_onnx.py. The keys are the values of `framework` in sherpa-onnx's copies.
_TOOLKITS = {
    "wespeaker": Toolkit(("feats", "embs"), "hamming", 2**15),
    "3d-speaker": Toolkit(("feature", "embedding"), "povey", 1),
}


def _files(path: Path) -> list[Path]:
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [file for file in files if file.suffix.lower() == ".onnx" and file.name[0] != "."]


def claims(path: Path) -> bool:
    from leakbench.speech.verifiers.families import speechbrain, xvector

    return bool(_files(path)) and not speechbrain.claims(path) and not xvector.claims(path)


def _file(path: Path) -> Path:
    file, *others = _files(path)
    if others:
        raise InputError(f"{path} has several ONNX files. Name one, such as {file}.")
    return file


def _session(file: Path, optimise: bool) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # cores share utterances, as they do with other models
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False  # they grow with each length
    options.log_severity_level = 4
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its exceptions share no other base
        raise InputError(
            f"{file} is not a whole ONNX model that ONNX Runtime {onnxruntime.__version__} can "
            f"read. Download or export it again. {str(error).splitlines()[0]}"
        ) from None


def _toolkit(session: Any, file: Path) -> Toolkit:
    inputs, outputs = session.get_inputs(), session.get_outputs()
    shapes = [[n if isinstance(n, int) else None for n in port.shape] for port in inputs]
    if shapes not in ([[None, None, _BANKS]], [[1, None, _BANKS]]) or len(outputs) != 1:
        raise InputError(
            f"{file} takes {[port.shape for port in inputs]} and has {len(outputs)} outputs. A "
            f"verifier takes (batch, any number of frames, {_BANKS}) and has one. Export it so, or "
            "wrap it in a class of your own."
        )
    if inputs[0].type != "tensor(float)":
        raise InputError(f"{file} takes a {inputs[0].type}. Export it in float32.")
    metadata = session.get_modelmeta().custom_metadata_map
    if metadata.get("sample_rate", str(SAMPLE_RATE)) != str(SAMPLE_RATE):
        raise InputError(f"{file} does not work at 16 kHz. Name another verifier.")
    names = inputs[0].name, outputs[0].name
    by_names = next((key for key, toolkit in _TOOLKITS.items() if toolkit.names == names), "")
    framework = metadata.get("framework", by_names).lower()
    if framework not in _TOOLKITS:
        raise InputError(
            f"{file} does not show that it is WeSpeaker's or 3D-Speaker's, whose filter banks "
            "differ. Set `framework` in its metadata to wespeaker or 3d-speaker (with "
            "onnx.helper.set_model_props), or wrap it in a class of your own."
        )
    return _TOOLKITS[framework]


def check(path: Path, name: str, trusted: bool) -> None:
    file = _file(path)
    _toolkit(_session(file, optimise=False), file)


class Exported:
    def __init__(self, file: Path) -> None:
        self.session = _session(file, optimise=True)
        self.toolkit = _toolkit(self.session, file)

    def embed(self, waveform: np.ndarray) -> np.ndarray:
        import torch
        from torchaudio.compliance.kaldi import fbank

        samples = torch.from_numpy(waveform * self.toolkit.full_scale)[None]
        banks = fbank(samples, num_mel_bins=_BANKS, window_type=self.toolkit.window, dither=0)
        inputs = {self.session.get_inputs()[0].name: (banks - banks.mean(0))[None].numpy()}
        return self.session.run(None, inputs)[0][0]


def load(path: Path, precision: str) -> Exported:
    return Exported(_file(path))


def store(path: Path, out: Path) -> None:
    file = _file(path)
    for part in (file, file.with_name(f"{file.name}.data")):  # torch may put the weights apart
        if part.is_file():
            shutil.copyfile(part, out / part.name)
    check(out, str(path), trusted=False)
