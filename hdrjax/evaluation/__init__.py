"""Scoring any reconstruction method on a data set, and reporting the result."""

from hdrjax.evaluation.estimates import Estimate, Row
from hdrjax.evaluation.experiment import evaluate
from hdrjax.evaluation.result import Evaluation

__all__ = ["Estimate", "Evaluation", "Row", "evaluate"]
