"""Writes labelled pictures in the formats that training code reads. A rerun resumes."""

from .bop import Bop
from .coco import Coco
from .dataset import Dataset, Files
from .nerf import Nerf
from .run import Report, write

__all__ = ["Bop", "Coco", "Dataset", "Files", "Nerf", "Report", "write"]
