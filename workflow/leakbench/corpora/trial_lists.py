"""A user's own lists of trials and of enrolment utterances."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from leakbench.audio_folders import is_audio
from leakbench.corpora.corpus import Trials, Utterance
from leakbench.corpora.labels import id_from_path, log
from leakbench.corpora.trials import MAX_TRIALS, trials_for
from leakbench.errors import InputError
from leakbench.faults import collecting, some
from leakbench.tabular import (
    LABEL_NAMES,
    UTTERANCE_NAMES,
    check_size,
    find_columns,
    is_label,
    iter_list,
    to_label,
)

_MODEL = ["model", "modelid", "speaker", "speakerid", "enrol", "enroll", "enrolment", "enrollment"]
_UTTERANCE = ["utterance", "test", "trial", "probe", *UTTERANCE_NAMES, "path", "file"]


class _Index:
    """Finds an utterance by its id, or by the end of its file's path."""

    def __init__(self, utterances: Sequence[Utterance]) -> None:
        self.by_id = {utterance.id: utterance for utterance in utterances}
        self.by_path = defaultdict(list)
        for utterance in utterances:
            parts = id_from_path(utterance.path).split("/")
            for depth in range(1, min(len(parts), 4) + 1):
                self.by_path["/".join(parts[-depth:])].append(utterance)

    def find(self, name: str) -> Utterance | None:
        if name in self.by_id:
            return self.by_id[name]
        file = Path(unicodedata.normalize("NFC", name.replace("\\", "/")))
        stem = id_from_path(file) if is_audio(file) else file.as_posix()
        same = self.by_path.get("/".join(stem.split("/")[-4:]), [])
        return self.by_id.get(stem) or (same[0] if len(same) == 1 else None)

    def require(self, name: str, where: str) -> Utterance:
        if utterance := self.find(name):
            return utterance
        raise InputError(
            f"{where}: {name} is not one utterance of the corpus. Use its ids, such as "
            f"{next(iter(self.by_id))}."
        )


def read_trials(
    trial_files: Sequence[Path],
    enrolment_files: Sequence[Path],
    utterances: Sequence[Utterance],
    faults: list[str],
    skipped: dict[str, int] | None = None,
) -> Trials:
    """Read rows of `1 a b` or `model utterance target`. With enrolment alone, generate trials.

    ASVspoof's spoof rows are neither kind of trial. They are counted in `skipped`.
    """
    index = _Index(utterances)
    enrolment = _read_enrolment(enrolment_files, index, faults)
    if not trial_files:
        return trials_for(enrolment, utterances)
    listed, spoofs = [], []
    for file in trial_files:
        for where, model, name, target in _trial_rows(file, faults):
            if target is None:
                spoofs.append(index.find(name))
                continue
            with collecting(faults):
                listed.append((where, model, index.require(name, where), target))

    if spoofs and skipped is not None:
        skipped["spoof rows of the trial list"] = len(spoofs)

    spare = defaultdict(list)
    tried = {probe.id for _, _, probe, _ in listed} | {spoof.id for spoof in spoofs if spoof}
    for name in sorted(index.by_id.keys() - tried):
        spare[index.by_id[name].speaker].append(name)
    rows, contradicted = [], []
    unenrolled: dict[str, str] = {}
    for where, model, probe, target in listed:
        if model not in enrolment and not enrolment_files and model in spare:
            enrolment[model] = tuple(spare[model])
        elif model not in enrolment and (single := index.find(model)):
            model = single.id
            enrolment.setdefault(model, (model,))
        if model not in enrolment:
            unenrolled.setdefault(model, where)
            continue
        if probe.id in enrolment[model] and model != probe.id:
            faults.append(f"{where}: {probe.id} also enrols {model}. Remove it from one list.")
        if probe.speaker and target != (probe.speaker == index.by_id[enrolment[model][0]].speaker):
            contradicted.append(where)
        rows.append((model, probe.id, target))
    faults += [
        f"{where}: {model} is neither an utterance of the corpus nor a speaker with utterances to "
        "enrol. Correct the name, or add the speaker to an enrolment list."
        for model, where in unenrolled.items()
    ]
    if contradicted:
        log.warning("Trial labels contradict the corpus's speakers: %s.", some(contradicted))
    if not faults and {target for *_, target in rows} != {True, False}:
        faults.append(f"{some(trial_files)} needs both target and non-target trials. Add some.")
    table = pd.DataFrame(rows, columns=["model", "utterance", "target"])
    models = {model: enrolment[model] for model in sorted(set(table["model"]))}
    return Trials(models, table)


def _rows(file: Path, names: dict[str, list[str]]) -> tuple[list[tuple[str, list[str]]], bool]:
    """Return (where, cells), and whether a header put the cells in the order of `names`."""
    check_size(file, MAX_TRIALS)
    rows = [
        (f"{file}, line {line}", [cell for cell in cells if cell])
        for line, cells in iter_list(file)
    ]
    for place, (_, header) in enumerate(rows[:20]):
        if len(columns := find_columns(header, names)) == len(names):
            return [
                (where, [cells[i] for i in columns.values() if len(cells) == len(header)])
                for where, cells in rows[place + 1 :]
                if cells != header
            ], True
    return rows, False


def _trial_rows(file: Path, faults: list[str]) -> Iterator[tuple[str, str, str, bool | None]]:
    """Yield (where, model, utterance, whether it is a target, or None for a spoof)."""
    rows, ordered = _rows(file, {"model": _MODEL, "utterance": _UTTERANCE, "label": LABEL_NAMES})
    first, last = (sum(is_label(cells[end]) for _, cells in rows if cells) for end in (0, -1))
    if rows and not ordered and find_columns(rows[0][1], {"label": LABEL_NAMES}):
        # A header in other words, unless it is a trial labelled "target".
        rows = rows[not any(map(is_label, rows[0][1])) :]
    for where, cells in rows:
        cells = cells[1:] + cells[:1] if first > last and not ordered else cells
        # ASVspoof's lists put the attack, the codec and more around the label.
        words = {cell.lower() for cell in cells[2:]} & {"target", "nontarget", "spoof"}
        if len(words) == 1 or (len(cells) == 3 and is_label(cells[2])):
            yield where, cells[0], cells[1], to_label(words.pop() if words else cells[2])
        else:
            faults.append(
                f"{where} is not a trial. Write `1 utterance utterance` or `speaker utterance "
                "target`, with the label 1, 0, -1, target or nontarget."
            )


def _read_enrolment(
    files: Sequence[Path], index: _Index, faults: list[str]
) -> dict[str, tuple[str, ...]]:
    """Read rows of `utterance`, which enrols its speaker, or of `model utterance...`."""
    models = defaultdict(set)
    for file in files:
        for where, cells in _rows(file, {"model": _MODEL, "utterance": _UTTERANCE})[0]:
            if cells[1:] and len(pair := cells[0].split()) == 2 and pair[1] in index.by_id:
                cells = pair + cells[1:]  # ASVspoof writes `model a,b,c`
            for name in cells[1:] or cells or [""]:
                with collecting(faults):
                    utterance = index.require(name, where)
                    if not (model := cells[0] if len(cells) > 1 else utterance.speaker):
                        raise InputError(f"{where}: {name} has no speaker. Write: model utterance")
                    models[model].add(utterance.id)
    return {model: tuple(sorted(names)) for model, names in models.items()}
