"""Snakemake, deaf to all interrupts but the first, so that it always cancels its cluster jobs.

Ctrl-C reaches it twice: from the terminal, and from the command that started it.
"""

import signal


def interrupt_once(number: int, frame: object) -> None:
    signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


if __name__ == "__main__":
    signal.signal(signal.SIGINT, interrupt_once)
    from snakemake.cli import main

    main()
