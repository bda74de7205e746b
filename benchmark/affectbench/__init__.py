"""A benchmark and leaderboard for emotion in the voice.

`__init__.pyi` lists the public names. Each loads on first use, so that importing the package costs nothing.
"""

import lazy_loader

from affectbench.base.display import show_results_with

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
show_results_with(lambda result, format: __getattr__("render")(result, format))
