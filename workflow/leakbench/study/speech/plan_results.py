"""The jobs whose output the report reads, for one track."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from leakbench.study.job import Job
from leakbench.study.speech.plan_semi_informed import TIME_SCALE, Attacker, attackers
from leakbench.study.speech.plan_track import Condition, SchemePlan, Track
from leakbench.study.speech.settings import AttackSettings

ONE = {"sample": 1}


class TrackResults:
    def __init__(self, track: Track, schemes: Sequence[SchemePlan], listener: Job | None) -> None:
        self.track, self.schemes, self.listener = track, schemes, listener
        self.settings = track.settings

    def attacks(self, scheme: SchemePlan) -> dict[str, AttackSettings]:
        return {
            name: a
            for name, a in self.settings.attacks.items()
            if a and {"all", scheme.name} & set(a.schemes)
        }

    @cached_property
    def attackers(self) -> dict[str, list[Attacker]]:
        recipe = self.settings.semi_informed
        trainable = [
            s for s in self.schemes if self.track.training and (s.training or not s.evaluation)
        ]
        return {s.name: list(attackers(self.track, s, recipe)) for s in trainable} if recipe else {}

    @cached_property
    def trials(self) -> Job | None:
        verifier = self.track.speakers
        return self.track.evaluation.trials(verifier.enrolment_count) if verifier else None

    def _controls(self) -> Iterator[Condition]:
        track = self.track
        yield track.condition("none", "plain", track.plain)
        for kind, verifier in list(track.verifiers.items())[1:]:
            yield replace(
                track.condition("none", "plain", track.plain, suffix=f"-{kind}", verifier=verifier),
                words=None,
            )
        for name in ("correct-key", "wrong-key") if self.settings.n_keys else ():
            params = (
                track.common
                | track.share
                | {"n_keys": self.settings.n_keys, "correct_key": name == "correct-key"}
            )
            heard = track.sharded(
                name, "recognise:recognise_encrypted", params, True, model=track.deployed
            )
            yield track.condition("orthogonal", name, heard)

    def _attacked(self, scheme: SchemePlan) -> Iterator[Condition]:
        track = self.track
        for name, attack in self.attacks(scheme).items():
            what = (scheme, attack.function, attack.threat, scheme.n_keys)
            keys = track.keys if track.shared_keys(name, scheme) else None
            heard = track.attacked(
                f"{scheme.name}-{name}",
                *what,
                reuse_plain=attack.threat != "ignorant",
                model=track.deployed,
                keys=keys,
            )
            yield track.condition(scheme.name, name, heard, attack.threat)
            yield from self._listened(scheme, name, attack.function, attack.threat)
        yield from (attacker.condition for attacker in self.attackers.get(scheme.name, []))

    def _listened(
        self, scheme: SchemePlan, name: str, function: str, threat: str
    ) -> Iterator[Condition]:
        if self.listener and self.track.words:
            inputs = {"model": self.track.model, "listener": self.listener}
            heard = self.track.attacked(
                f"listener-{scheme.name}-{name}",
                scheme,
                function,
                threat,
                scheme.n_keys,
                "second_listener:transcribe_again",
                **inputs,
            )
            condition = self.track.condition(scheme.name, name, heard, threat)
            yield replace(
                condition,
                label={**condition.label, "backend": ""},
                verifier=None,
                words="wer_listener",
            )

    def scores(self) -> Iterator[Job]:
        track = self.track
        conditions = [
            *self._controls(),
            *self._listened(SchemePlan("none"), "plain", TIME_SCALE, ""),
        ]
        conditions += [condition for scheme in self.schemes for condition in self._attacked(scheme)]
        heard = list(dict.fromkeys(job for condition in conditions for job in condition.heard))
        verifiers = list(dict.fromkeys(c.verifier for c in conditions if c.verifier))
        described = [
            {
                "label": c.label,
                "heard": [heard.index(job) for job in c.heard],
                "verifier": verifiers.index(c.verifier) if c.verifier else None,
                "words": c.words,
                "enrols_plain": c.enrols_plain,
            }
            for c in conditions
        ]
        inputs = {
            "labels": track.evaluation.labels,
            "trials": self.trials,
            "heard": heard,
            "verifiers": verifiers,
        }
        yield track.job(
            "score_speech",
            "scores",
            "score_jobs:score",
            {"conditions": described, "seed": track.seed},
            inputs,
        )
        yield from heard  # for the record of their devices and versions
        if trained := [attacker for group in self.attackers.values() for attacker in group]:
            labels = [
                {key: a.condition.label[key] for key in ("scheme", "condition", "seed")}
                | {"n_keys": a.n_keys or None}
                for a in trained
            ]
            yield track.job(
                "score_speech",
                "training",
                "score_jobs:gather_training",
                {"labels": labels},
                {"runs": [a.tuning[-1] for a in trained]},
            )

    def description(self) -> Job:
        track = self.track
        facts = {
            "audio_hash": track.evaluation.hash,
            "backend": track.speakers and track.speakers.backend,
        }
        shards = [track.evaluation.utterances(part) for part in track.parts]
        inputs = {
            "labels": track.evaluation.labels,
            "trials": self.trials,
            "shards": shards,
            "training": track.corpora,
            "plain": track.plain,
        }
        return track.job(
            "score_speech", "corpus", "score_jobs:describe_corpus", {"facts": facts}, inputs
        )

    def equivalence(self) -> Iterator[Job]:
        track, count = self.track, self.settings.equivalence_utterances
        if count and self.settings.n_keys:
            inputs = {
                "corpus": track.evaluation.utterances({"sample": count}),
                "model": track.deployed,
                "keys": track.keys,
            }
            yield track.job(
                "equivalence",
                "float32",
                "equivalence:compare",
                {"n_keys": self.settings.n_keys, "precision": "float32"},
                inputs,
            )

    def sweep(self) -> Iterator[Job]:
        track, sweep = self.track, self.settings.sweep
        if sweep and self.settings.n_keys:
            inputs = {
                "corpus": track.evaluation.utterances({"sample": sweep.utterances}),
                "model": track.model,
            }
            axes = {
                axis: values
                for axis, values in sweep.model_dump(exclude={"utterances", "base_n_keys"}).items()
                if values
            }
            params = track.common | {"axes": axes, "base_n_keys": sweep.base_n_keys}
            inputs = {
                "labels": track.evaluation.labels,
                "sweep": track.job("sweep", "settings", "sweep:sweep", params, inputs),
            }
            yield track.job(
                "score_speech", "sweep", "score_jobs:score_sweep", {"seed": track.seed}, inputs
            )

    def examples(self) -> Iterator[Job]:
        """For the largest N: the scheme's best case."""
        track = self.track
        corpus = track.evaluation.utterances(ONE)
        for scheme in self.schemes:
            n = max(filter(None, scheme.n_keys), default=None)
            attacks = {name: [a.function, a.threat] for name, a in self.attacks(scheme).items()}
            inputs = {"corpus": corpus, "model": track.model, "tuned": []}
            if attacker := next(
                (a for a in self.attackers.get(scheme.name, []) if a.n_keys == n), None
            ):
                attacks["semi-informed"], inputs["tuned"] = (
                    [attacker.attack, "semi-informed"],
                    attacker.tuning,
                )
            if n:
                keys = {"keys": track.keys_for(n)}
                inputs |= keys | {
                    "encrypted": track.job(
                        "encrypt",
                        f"example-n{n}",
                        "study_keys:encrypt_example",
                        {"n_keys": n},
                        {"corpus": corpus} | keys,
                    )
                }
            threats = {name: threat for name, (_, threat) in attacks.items()}
            job = track.job(
                "listen",
                scheme.name,
                "examples:listen",
                track.common | {"name": scheme.name, "n_keys": n, "threats": threats},
                inputs,
            )
            functions = {name: function for name, (function, _) in attacks.items()}
            job = scheme.attach(
                replace(job, code=list(functions.values()), locations={"attacks": functions}), ONE
            )
            allowed = self.settings.show_recordings
            if allowed or (allowed is None and not job.private):
                yield job

    def embeddings(self) -> Job | None:
        track = self.track
        if not track.speakers:
            return None
        inputs = {
            "labels": track.evaluation.labels,
            "trials": self.trials,
            "verifier": track.verifier,
            "plain": track.plain,
        }
        return track.job(
            "speaker_embeddings",
            "plain",
            "speaker_embeddings:collect",
            {"backend": track.speakers.backend},
            inputs,
        )
