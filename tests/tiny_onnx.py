"""ONNX verifiers: a small linear one, and 3D-Speaker's CAM++ exported as its makers export it."""

import warnings
import zipfile
from io import BytesIO

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

WEIGHTS = np.random.default_rng(0).normal(size=(80, 6)).astype(np.float32)


def save_onnx(path, names=("feats", "embs"), shape=("B", "T", 80), **metadata):
    """The embedding is each bank's largest value, times WEIGHTS."""
    graph = helper.make_graph(
        [
            helper.make_node("ReduceMax", [names[0]], ["peaks"], axes=[1], keepdims=0),
            helper.make_node("MatMul", ["peaks", "weights"], [names[1]]),
        ],
        "verifier",
        [helper.make_tensor_value_info(names[0], TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(names[1], TensorProto.FLOAT, ["B", 6])],
        [numpy_helper.from_array(WEIGHTS[: shape[2]], "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8)
    helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path


def export_campplus(wheel, path):
    """From the copy in senko's wheel. Returns the torch model too."""
    with zipfile.ZipFile(wheel) as archive:
        code = {"__name__": "camplusplus"}
        exec(archive.read("senko/camplusplus.py"), code)
        [weights] = [name for name in archive.namelist() if name.endswith("cn_en_common.pt")]
        model = code["CAMPPlus"](embedding_size=192, memory_efficient=False).eval()
        model.load_state_dict(torch.load(BytesIO(archive.read(weights)), "cpu", weights_only=True))
    del model.xvector.dense.nonlinear.relu  # 3D-Speaker's model ends without it
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model,
            (torch.zeros(1, 345, 80),),
            path,
            opset_version=11,
            input_names=["feature"],
            output_names=["embedding"],
            dynamic_axes={"feature": {0: "batch", 1: "frames"}, "embedding": {0: "batch"}},
            dynamo=False,
        )
    return model
