"""Key recovery as an attack of the study."""

from leakbench.speech.attacks.ignorant import adjust_time_scale
from leakbench.speech.attacks.recovery.recover import recover
from leakbench.speech.attacks.threats import Guess, Intercepted


def recover_key(intercepted: Intercepted) -> Guess:
    """An attacker who knows that recovery failed can still listen."""
    recovery = recover(intercepted.blocks, intercepted.block_size, intercepted.stride)
    if not recovery.waveforms:
        return Guess(adjust_time_scale(intercepted), claimed=False)
    return Guess(recovery.waveforms[0], True, recovery.key)
