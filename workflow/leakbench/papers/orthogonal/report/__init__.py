"""The orthogonal scheme beside its paper."""

from leakbench.papers.orthogonal.report.comparison import sections
from leakbench.papers.orthogonal.report.published import files

__all__ = ["files", "sections"]
