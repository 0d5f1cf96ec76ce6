"""Ctrl-C and SIGTERM both end a command, wherever they find it."""

import _thread
import signal
import sys
import time

from es_simhash.pipeline.threads import in_background


def heed_interrupts() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.unraisablehook = _repeat_if_interrupt


def _repeat_if_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python drops an interrupt that lands in a finaliser, and `--follow` would go on for ever."""
    if issubclass(unraisable.exc_type, KeyboardInterrupt):
        in_background(_interrupt_soon)
    else:
        sys.__unraisablehook__(unraisable)


def _interrupt_soon() -> None:
    time.sleep(0.1)  # or it would land in the hook
    _thread.interrupt_main(signal.SIGTERM)
