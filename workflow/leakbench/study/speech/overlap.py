"""An attacker who trained on the evaluation speakers would make every figure meaningless."""

import filecmp
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from leakbench.corpora.corpus import Utterance
from leakbench.errors import InputError
from leakbench.faults import some

_PUBLIC_NAME = re.compile(r"(?:.*/)?(\d+)[-_]\d+[-_]0\d{3}[\d_]*|(id\d{5})/.+")


def _public_speakers(utterances: Iterable[Utterance]) -> set[str]:
    """LibriSpeech's and VoxCeleb's names give the speaker, however a copy is labelled."""
    matches = (_PUBLIC_NAME.fullmatch(name) for u in utterances for name in (u.id, u.path.stem))
    return {match[1] or match[2] for match in matches if match}


def _same_recordings(evaluation: Sequence[Utterance], training: Sequence[Utterance]) -> list[str]:
    alike = defaultdict(list)
    for u in training:
        alike[u.path.stat().st_size, u.start, u.end].append(u.path)
    return [
        u.id
        for u in evaluation
        if any(
            filecmp.cmp(u.path, path, False)
            for path in alike[u.path.stat().st_size, u.start, u.end][:50]
        )
    ]


def check_disjoint(
    evaluation: Sequence[Utterance],
    training: Sequence[Utterance],
    shared: Iterable[str] = (),
    by_content: bool = True,
) -> None:
    """`shared` is what the caller knows that they share."""
    speakers = {*shared, *_public_speakers(evaluation) & _public_speakers(training)}
    if found := sorted(speakers) or (by_content and _same_recordings(evaluation, training)):
        raise InputError(
            f"The evaluation and training corpora share {some(list(found))}. Their speakers must "
            "differ: remove these from one, or rename them if they are different people."
        )
