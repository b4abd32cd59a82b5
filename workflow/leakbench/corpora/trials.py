"""Verification trials in the style of the VoicePrivacy challenge."""

from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from leakbench.corpora.corpus import Trials, Utterance
from leakbench.errors import InputError

MAX_TRIALS = 20_000_000


def generate_trials(utterances: Iterable[Utterance], enrolment_count: int) -> Trials:
    """Enrol each speaker on up to `enrolment_count` utterances; models are named by speaker.

    A speaker with several sessions is tried only on sessions that enrolment did not touch.
    A speaker with one utterance is only an impostor. The order of `utterances` does not matter.
    """
    if enrolment_count < 1:
        raise InputError(f"Enrolment needs at least 1 utterance, not {enrolment_count}.")
    utterances = list(utterances)
    enrolment = {
        speaker: tuple(utterance.id for utterance in _enrol(own, enrolment_count))
        for speaker, own in _by_speaker(utterances).items()
        if len(own) > 1
    }
    return trials_for(enrolment, utterances)


def trials_for(enrolment: dict[str, tuple[str, ...]], utterances: Iterable[Utterance]) -> Trials:
    """Try each model on its speaker's other utterances, and on impostors of the same gender."""
    speakers = _by_speaker(utterances)
    by_id = {utterance.id: utterance for own in speakers.values() for utterance in own}
    enrolled = {name for names in enrolment.values() for name in names}
    probes = [utterance for utterance in by_id.values() if utterance.id not in enrolled]
    rows: list[tuple[str, str, bool]] = []
    for model, names in sorted(enrolment.items()):
        owner = by_id[names[0]]
        own = [probe for probe in probes if probe.speaker == owner.speaker]
        sessions = {by_id[name].session for name in names}
        elsewhere = [probe for probe in own if probe.session not in sessions]
        others = [probe for probe in probes if probe.speaker != owner.speaker]
        alike = [probe for probe in others if owner.gender and probe.gender == owner.gender]
        rows += [(model, probe.id, True) for probe in elsewhere or own]
        rows += [(model, probe.id, False) for probe in alike or others]
        if len(rows) > MAX_TRIALS:
            raise InputError(
                f"These speakers would give over {MAX_TRIALS:,} trials. Evaluate on fewer, or "
                "supply a trial list."
            )
    if {target for *_, target in rows} != {True, False}:
        raise InputError(
            "Speaker verification needs two speakers or more, and two utterances from one of "
            "them. Add utterances, or speaker labels."
        )
    return Trials(enrolment, pd.DataFrame(rows, columns=["model", "utterance", "target"]))


def _by_speaker(utterances: Iterable[Utterance]) -> dict[str, list[Utterance]]:
    speakers = defaultdict(list)
    for utterance in sorted(utterances, key=lambda utterance: utterance.id):
        if utterance.speaker is None:
            raise InputError(f"Utterance {utterance.id} has no speaker. Trials need one for each.")
        speakers[utterance.speaker].append(utterance)
    return dict(sorted(speakers.items()))


def _enrol(own: list[Utterance], count: int) -> list[Utterance]:
    sessions = defaultdict(list)
    for utterance in own:
        sessions[utterance.session].append(utterance)
    if len(sessions) == 1:
        return own[: min(count, len(own) - 1)]
    # The smallest session that is large enough leaves the most target trials.
    ranked = sorted(
        sessions.values(), key=lambda session: (-min(len(session), count), len(session))
    )
    return [utterance for session in ranked[:-1] for utterance in session][:count]
