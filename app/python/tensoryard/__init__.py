"""Run, profile, train and look at neural networks on the CPU."""

from tensoryard._engine import VERSION  # It must come first.
from tensoryard._model import Model
from tensoryard._native import Error
from tensoryard._ports import Port
from tensoryard._profile import Profile
from tensoryard._window import Window, show

__all__ = ["Error", "Model", "Port", "Profile", "Window", "show"]
__version__ = VERSION
