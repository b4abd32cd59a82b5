"""Which attacks a scheme meets."""

from collections.abc import Sequence
from typing import Any

from leakbench import plugins
from leakbench.engine.code_digest import code_digest
from leakbench.engine.content import remembered
from leakbench.errors import InputError
from leakbench.study.templates.attack_settings import AttackSettings
from leakbench.study.templates.settings import TemplateSettings
from leakbench.study.variants import Variant
from leakbench.templates.attacks.catalogue import BUILT_IN, GENERIC, NEEDS


def _offered(reference: str) -> dict[str, Any]:
    """The further attacks that a scheme lends itself to, with their options."""

    def find() -> dict[str, Any]:
        scheme = plugins.load(reference)
        found: dict[str, Any] = {name: {} for name in NEEDS if hasattr(scheme, NEEDS[name])}
        return found | dict(getattr(scheme, "ATTACKS", {}))

    return remembered(["attacks", reference, code_digest(reference, wording=True)], find)


def choose_attacks(
    settings: TemplateSettings, variant: Variant
) -> tuple[dict[str, AttackSettings], bool]:
    """The usual attacks under the study's changes, and whether those weaken any."""
    usual = {name: AttackSettings() for name in ("as-is", "known-pairs")}
    if variant.reference:
        everywhere = AttackSettings(experiments=("single", "links", "reenrolment"))
        usual |= {"learnt-linear": everywhere, "search": everywhere}
        usual["learnt-network"] = AttackSettings()
        for name, options in _offered(variant.reference).items():
            usual[name] = AttackSettings(experiments=("single", "reenrolment"), options=options)
    chosen, weakened = dict(usual), False
    for name, entry in settings.attacks.items():
        if name in usual and entry and not entry.use:
            base, options = usual[name], usual[name].options | entry.options
            chosen[name] = base.model_copy(
                update=entry.model_dump(exclude_unset=True) | {"options": options}
            )
            least: dict[str, Any] = BUILT_IN[name][1] | base.options
            weakened |= any(
                options[option] < value for option, value in least.items() if option in options
            )
            weakened |= not set(base.experiments) <= {"single", *chosen[name].experiments}
            continue
        weakened |= chosen.pop(name, None) is not None
        if entry and ((use := entry.use or name) in usual or ":" in use):
            chosen[name] = entry
    return chosen, weakened


def check_attacks(settings: TemplateSettings, chosen: Sequence[Variant]) -> None:
    used = {name for variant in chosen for name in choose_attacks(settings, variant)[0]}
    if idle := [name for name, entry in settings.attacks.items() if entry and name not in used]:
        raise InputError(
            f"templates.attacks.{idle[0]} suits none of the schemes. Any scheme that is given as "
            f"code meets {', '.join(GENERIC)} and your own attacks."
        )
