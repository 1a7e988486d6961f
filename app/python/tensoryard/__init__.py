"""Run, profile, train and look at neural networks on the CPU."""

import os

from tensoryard import _native
from tensoryard._model import Model
from tensoryard._native import Error
from tensoryard._ports import Port
from tensoryard._profile import Profile
from tensoryard._window import Window, show

__all__ = ["Error", "Model", "Port", "Profile", "Window", "show"]
__version__: str = _native.version

# multiprocessing and most servers fork, and a child would wait for ever for threads that it does not have.
os.register_at_fork(before=_native.prepare_to_fork)
