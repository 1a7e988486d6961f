"""Loads the engine so that it is a good guest in another program's process."""

import os

from tensoryard import _native

VERSION = _native.version

# multiprocessing and most servers fork, and a child has none of its parent's other threads.
os.register_at_fork(before=_native.prepare_to_fork)
