"""The garbage collector's pace, which only a command may set, as the process is its own."""

import atexit
import gc


def collect_garbage_seldom() -> None:
    """Records and verdicts form no cycles, yet searching them for some is a tenth of the work."""
    gc.set_threshold(50_000)  # more objects than the batches in flight hold
    atexit.register(gc.freeze)  # or Python searches everything again on its way out
    # Once it has freed a block this large, glibc reuses the arrays' memory and asks for no new.
    bytes(30 << 20)
