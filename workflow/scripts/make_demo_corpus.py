"""Speak the demo corpus with Piper, which is no dependency of leakbench. In a scratch environment:

    pip install piper-tts soundfile soxr huggingface_hub
    python workflow/scripts/make_demo_corpus.py workflow/resources/demo-corpus

Piper's voices draw their own noise, so each run gives slightly different audio.
"""

import csv
import json
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperConfig, PiperVoice, SynthesisConfig

RATE = 16000
SECONDS = (2.0, 3.5)
VOICES = {
    "ljspeech": ("f", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
    "john": ("m", "en/en_US/john/medium/en_US-john-medium.onnx"),
    "cori": ("f", "en/en_GB/cori/high/en_GB-cori-high.onnx"),
}
# Each voice, played at each speed, is one speaker.
SPEEDS = {"train": (0.85, 1.0, 1.15), "test": (0.92, 1.08)}
# One letter an utterance, naming its session.
SESSIONS = {"train": "aaabb", "test": "aabb"}
SENTENCES = {
    "train": """
        The baker opened his shop before the sun came up.
        A cold wind blew across the empty field.
        She kept her letters in a small wooden box.
        We walked along the river until it grew dark.
        My brother painted the garden gate last spring.
        The old clock in the hall has stopped again.
        Nobody could remember where the road began.
        He carried the heavy basket up the hill.
        The children built a house out of dry leaves.
        Please bring a warm coat for the journey.
        A little boat was waiting under the bridge.
        The doctor asked him to sit by the window.
        They found a silver ring in the long grass.
        Our teacher told us a story about the moon.
        The kitchen was full of smoke and laughter.
        I should like to visit the island in summer.
        The farmer counted his sheep every evening.
        Her voice was calm and perfectly clear.
        Snow had covered the village during the night.
        You must turn left when you reach the church.
        The captain looked at the sky and said nothing.
        A yellow bird was singing in the orchard.
        He forgot to wind his watch on Sunday.
        The market is always crowded in the morning.
        She poured the milk into a large blue cup.
        There is a narrow path behind the castle.
        We heard the thunder long before the rain.
        The judge listened to every word with care.
        My uncle keeps his horses near the forest.
        That question is much harder than it looks.
        The fire burned low and the room grew quiet.
        He placed the map on the table between us.
        The young woman smiled and shook her head.
        Fresh bread and butter were all they wanted.
        A stranger knocked at the door after supper.
        The mountains seemed very close that day.
        I have never seen such a beautiful picture.
        They pulled the wagon out of the deep mud.
        The music began as the lamps were lighted.
        Her father made shoes for the whole town.
        It took us an hour to cross the valley.
        The dog slept quietly beside the stove.
        Each visitor was given a glass of water.
        The soldiers rested in the shade of a wall.
        We shall finish the work before winter comes.
    """,
    "test": """
        The train left the station a little after noon.
        She hid the key under a large flat stone.
        My sister is learning to play the piano.
        A thick fog settled over the sleeping city.
        He promised to return the book next week.
        The apples are almost ready to be gathered.
        We could see the ocean from the upper window.
        Somebody has been walking in my garden.
        The merchant opened his bag and took out a coin.
        I told my secret to nobody but the cat.
        Their cottage stands at the edge of the lake.
        The lesson ended earlier than we expected.
        A single candle was burning in the tower.
        You may leave your hat on the chair.
        The sailors were glad to be home at last.
        She answered the letter that same afternoon.
        Our friends arrived in the middle of the storm.
        The boy threw his ball over the high fence.
        He spoke slowly so that all could understand.
        Wild flowers grow on both sides of the road.
        The king asked for a bowl of hot soup.
        It was too late to change our plans.
        The stars came out above the silent hills.
        They shared their dinner with a hungry traveler.
    """,
}


@cache
def load_voice(name: str) -> PiperVoice:
    model, settings = (
        hf_hub_download("rhasspy/piper-voices", VOICES[name][1] + suffix)
        for suffix in ("", ".json")
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return PiperVoice(
        session=onnxruntime.InferenceSession(model, options),
        config=PiperConfig.from_dict(json.loads(Path(settings).read_bytes())),
    )


def speak(voice: PiperVoice, text: str, speed: float) -> np.ndarray:
    """Resampling moves pitch and formants. The tempo is set to offset its effect on length."""
    stretch = speed
    for _ in range(8):
        chunks = voice.synthesize(text, SynthesisConfig(length_scale=stretch))
        samples = np.concatenate([chunk.audio_float_array for chunk in chunks])
        samples = soxr.resample(samples, voice.config.sample_rate * speed, RATE)
        seconds = len(samples) / RATE
        if SECONDS[0] <= seconds <= SECONDS[1]:
            return 0.5 * samples / np.abs(samples).max()
        stretch *= 1.1 if seconds < SECONDS[0] else 0.9
    raise SystemExit(f"Cannot fit {text!r} into {SECONDS} seconds. Reword it.")


def write_audio(folder: Path, part: str) -> Iterator[list[str]]:
    """Write one part's audio, and yield its manifest's rows."""
    sentences = map(str.strip, SENTENCES[part].strip().splitlines())
    for name, (gender, _) in VOICES.items():
        for speed in SPEEDS[part]:
            speaker = f"{name}{100 * speed:03.0f}"
            for number, session in enumerate(SESSIONS[part], 1):
                text, file = next(sentences), f"{speaker}-{number}.flac"
                soundfile.write(folder / file, speak(load_voice(name), text, speed), RATE, "PCM_16")
                yield [file, speaker, gender, session, text]


def main(root: Path) -> None:
    for part in SPEEDS:
        (root / part).mkdir(parents=True, exist_ok=True)
        rows = list(write_audio(root / part, part))
        with (root / part / "manifest.csv").open("w", encoding="utf-8") as file:
            header = ["path", "speaker", "gender", "session", "text"]
            csv.writer(file, lineterminator="\n").writerows([header, *rows])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
