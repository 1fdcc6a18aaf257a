"""Turn recordings into a LeRobot v3 dataset. It needs NumPy, and neither LeRobot nor torch.

>>> features = {"observation.state": ("/joint_states", "position"), "observation.images.top": "/top/image_raw"}
>>> unspool.lerobot.export("recordings/", "dataset", fps=30, features=features, task="Pick up the cube")
"""

try:
    import numpy  # noqa: F401
except ImportError as error:
    raise ImportError("unspool.lerobot needs NumPy; install it, or unspool's `numpy` extra") from error

from ._export import Episode, export

__all__ = ["Episode", "export"]
