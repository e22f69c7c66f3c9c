"""The search behind scikit-learn's interface."""

from tuneline.estimators.classifier import Classifier
from tuneline.estimators.loading import load
from tuneline.estimators.regressor import Regressor

__all__ = ["Classifier", "Regressor", "load"]
