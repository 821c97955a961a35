"""Writes labelled pictures in the formats that training code reads. A rerun resumes."""

from ..report import Report
from .bop import Bop
from .coco import Coco
from .dataset import Dataset, Files
from .nerf import Nerf
from .run import write

__all__ = ["Bop", "Coco", "Dataset", "Files", "Nerf", "Report", "write"]
