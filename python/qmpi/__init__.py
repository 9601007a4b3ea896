"""Annotations for MPI programs that run under QMPI, and the results of such runs.

Importing this package neither loads nor starts MPI. Where QMPI's library is not loaded, annotations do nothing.
"""

from ._annotations import control, region, value
from ._results import Error, Run, load

__all__ = ["Error", "Run", "control", "load", "region", "value"]
