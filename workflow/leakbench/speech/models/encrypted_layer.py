"""The first layer of an encrypted model: N kernels, each undoing one matrix of the key."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from leakbench.errors import InputError
from leakbench.hardware import strict_cuda
from leakbench.speech.keys import Key


def plain_kernel(conv: nn.Conv1d) -> Tensor:
    """The (M, C) kernel that the paper calls E."""
    return conv.weight[:, 0].T


def encrypt_kernel(kernel: Tensor, key: Key) -> Tensor:
    """Return the (N, M, C) kernels K_nᵀE."""
    return (torch.from_numpy(key.matrices).to(kernel.device).mT @ kernel.double()).float()


def by_class(blocks: Tensor, n_keys: int) -> Tensor:
    """Zero-pad (..., L, M) to whole periods and view it as (..., N, L/N, M)."""
    return (
        pad(blocks, (0, 0, 0, -blocks.shape[-2] % n_keys))
        .unflatten(-2, (-1, n_keys))
        .transpose(-3, -2)
    )


def apply_kernels(blocks: Tensor, kernels: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """Multiply block i by kernel i mod N in float32: (..., L, M) to (..., L, C) in time order."""
    with torch.autocast(blocks.device.type, enabled=False):
        branches = by_class(blocks.float(), len(kernels)) @ kernels
    ordered = branches.transpose(-3, -2).to(dtype, memory_format=torch.contiguous_format)
    return ordered.flatten(-3, -2)[..., : blocks.shape[-2], :]


class EncryptedConv1d(nn.Module):
    """Stands in for a Conv1d on the waveform, and takes encrypted blocks laid end to end."""

    def __init__(self, kernels: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.kernels = nn.Parameter(kernels.detach().contiguous())
        self.bias = None if bias is None else nn.Parameter(bias.detach().float())

    def forward(self, signal: Tensor) -> Tensor:
        """(B, 1, L·M) to (B, C, L)."""
        blocks = signal[..., 0, :].unflatten(-1, (-1, self.kernels.shape[1]))
        with strict_cuda:
            features = apply_kernels(blocks, self.kernels.float())
        return (features if self.bias is None else features + self.bias).mT


def check_suitable(conv: nn.Module) -> nn.Conv1d:
    if isinstance(conv, EncryptedConv1d):
        raise InputError("This model is encrypted already. Start from the plain one.")
    if not isinstance(conv, nn.Conv1d) or conv.in_channels != 1:
        raise InputError(
            "This model cannot be encrypted: its first layer is not a 1-D convolution on the "
            "waveform. Use wav2vec 2.0, HuBERT, WavLM or a model like them."
        )
    unpadded = conv.padding in ((0,), "valid")
    if not unpadded or conv.dilation != (1,) or conv.stride > conv.kernel_size:
        raise InputError(
            "This model cannot be encrypted: its first convolution must have no padding, "
            "no dilation, and a stride no larger than its kernel."
        )
    return conv


def encrypt_layer(layer: nn.Module, key: Key) -> EncryptedConv1d:
    conv = check_suitable(layer)
    (size,), (stride,) = conv.kernel_size, conv.stride
    if (size, stride) != (key.block_size, key.stride):
        raise InputError(
            f"The key has block size {key.block_size} and stride {key.stride}, but the model needs "
            f"{size} and {stride}. Make a key with `leakbench keygen --model`."
        )
    return EncryptedConv1d(encrypt_kernel(plain_kernel(conv), key), conv.bias)
