"""The library as users call it: everything runs in their process, on their files and frames."""

from widemargin.local.datasets import Dataset, read
from widemargin.local.model import Model, load
from widemargin.local.training import train

__all__ = ["Dataset", "Model", "load", "read", "train"]
