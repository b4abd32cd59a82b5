"""Verdicts in words for a reader who is no expert."""

from collections.abc import Iterable, Iterator, Sequence

from leakbench.metrics.verdict_shares import BROKEN, LEAKS, USABLE, Share, grouped

# From the attacker who knows least to the one who knows most, for speech and then for templates.
THREATS = {
    "ignorant": "an attacker who only runs stock models",
    "lazy-informed": "an attacker who can run the scheme but trains nothing",
    "semi-informed": "an attacker who knows the scheme and trains on its output",
    "ciphertext-only": "an attacker who knows the method but has no key",
    "known-plaintext": "an attacker who also has some of the original audio",
    "server": "whoever holds the encrypted model",
    "no-key": "an attacker who knows the method but has no key",
    "unknown parameters": "an attacker who can run the scheme but lacks its parameters",
    "known-pairs": "an attacker who has some originals with their templates",
    "known parameters": "an attacker who has the scheme's parameters",
    "stolen-key": "an attacker who has stolen the key",
}
SECRETS = {
    "words": "the words",
    "speaker": "who is speaking",
    "subject": "whose data it is",
    "link": "which records belong together",
    "recording": "the recording itself",
    "vector": "the original data",
    "verification": "who is who",
}


def listed(items: Iterable[object], conjunction: str = "and") -> str:
    """Write "1, 3 and 5"."""
    *others, last = map(str, items)
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def secret_words(secret: str) -> str:
    return SECRETS.get(secret, f"the label “{secret}”")


def threat_order(threat: str) -> int:
    return [*THREATS, threat].index(threat)


def at(settings: Iterable[str]) -> str:
    """Write " at overlap=1, 2 and 4", or nothing for a scheme that was not swept."""
    if not (names := [name for name in dict.fromkeys(settings) if name]):
        return ""
    stem = names[0].rpartition("=")[0] + "="
    if all(name.rpartition("=")[0] + "=" == stem for name in names):
        return f" at {listed([names[0], *(name.removeprefix(stem) for name in names[1:])])}"
    return f" at {'; '.join(names)}"


def attacker(share: Share, name_data: bool = False) -> str:
    row = share.row
    conditions = [
        *[f"from {row['held']:g} samples of one subject"] * (row["held"] > 1),
        *["when one key serves everyone"]
        * (row["key_scope"] == "system" and row["kind"] == "speech"),
        *[f"on {row['dataset']}"] * name_data,
    ]
    who = THREATS.get(row["threat"], "an attacker")
    return f"{who} ({', '.join(conditions)})" if conditions else who


def _as_well(found: Sequence[Share]) -> str:
    least, most = (f"{pick(share.shown for share in found):.0f}%" for pick in (min, max))
    return (
        "just as well" if least == "100%" else f"{f'{least} to ' * (least != most)}{most} as well"
    )


def leak_sentences(
    leaks: Sequence[Share], settings: Sequence[str], hides: Sequence[str], name_data: bool
) -> Iterator[str]:
    """`leaks` holds the worst case for each secret at each of the settings, the worst first."""
    back = [share for share in leaks if share.came_back]
    covered = {share.row["setting"] for share in back}

    def where(own: Sequence[Share]) -> str:
        some = [name for name in settings if any(s.row["setting"] == name for s in own)]
        return at(some) if len(some) < len(settings) else ""

    named: list[str] = []

    def opening(own: Sequence[Share]) -> str:
        named.append(who := attacker(own[0], name_data))
        who = "the same attacker" if named[-2:-1] == [who] else who
        return capital(", ".join(filter(None, (where(own).strip(), who))))

    if back:
        implied = [secret_words(secret) for secret in hides if secret != back[0].secret]
        yield (
            f"{opening(back)} gets back {secret_words(back[0].secret)}"
            f"{f', and with it {listed(implied)}' if implied else ''}."
        )
    alike: dict[tuple[str, str], list[list[Share]]] = {}
    for own in grouped((s for s in leaks if s.row["setting"] not in covered), "secret"):
        alike.setdefault((attacker(own[0], name_data), where(own)), []).append(own)
    for secrets in alike.values():
        what = listed(f"{secret_words(own[0].secret)} {_as_well(own)}" for own in secrets)
        yield f"{opening(secrets[0])} can make out {what} as with no protection."


def cost_sentence(kept: Sequence[Share]) -> str:
    if not kept:
        return "What it costs its user was not measured."
    if all(round(share.shown) == 100 for share in kept):
        return "It costs its user no accuracy."
    clauses = [f"{secret_words(own[0].secret)} {_as_well(own)}" for own in grouped(kept, "secret")]
    return f"Its rightful user can make out {listed(clauses)} as before."


def close_calls(leaks: Sequence[Share], kept: Sequence[Share], several: bool) -> Iterator[str]:
    """`leaks` holds the share that decides each setting."""
    for found, limit, what, meaning in (
        (leaks, BROKEN, "leak", "the line between leaking and not protecting"),
        (leaks, LEAKS, "leak", "the line for a leak"),
        (kept, USABLE, "usefulness", "the line for being usable"),
    ):
        if close := [share for share in found if share.straddles(limit)]:
            where = at(share.row["setting"] for share in close) * several
            yield f"A close call{where}: the {what} may lie either side of {limit}%, {meaning}."
