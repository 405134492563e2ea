"""Model-free conditional dependence: what does x tell about y once the rest is known?"""

from condep import causal, samplers, simulate, theory
from condep._base.runtime import DataWarning
from condep._core import __version__
from condep._infer.estimates import ConfidenceInterval
from condep._measure.chatterjee import ChatterjeeResult, chatterjee
from condep._measure.covariance import ConditionalCovarianceResult, conditional_covariance
from condep._measure.quadratic import QuadraticFunctionalResult, quadratic_functional
from condep._measure.xi import XiResult, xi
from condep._reduce.sir import SirResult, sir
from condep._select.foci import FociResult, foci
from condep._sensitivity.explained import ExplainedResult, explained
from condep._sensitivity.importance import ImportanceResult, importance
from condep._sensitivity.sobol import SobolResult, sobol
from condep._test.binned import binned_test
from condep._test.ci_test import CiTestResult, ci_test
from condep._test.crt import ResamplingResult, crt
from condep._test.xi_test import XiTestResult, xi_test

__all__ = [
    "ChatterjeeResult",
    "CiTestResult",
    "ConditionalCovarianceResult",
    "ConfidenceInterval",
    "DataWarning",
    "ExplainedResult",
    "FociResult",
    "ImportanceResult",
    "QuadraticFunctionalResult",
    "ResamplingResult",
    "SirResult",
    "SobolResult",
    "XiResult",
    "XiTestResult",
    "__version__",
    "binned_test",
    "causal",
    "chatterjee",
    "ci_test",
    "conditional_covariance",
    "crt",
    "explained",
    "foci",
    "importance",
    "quadratic_functional",
    "samplers",
    "simulate",
    "sir",
    "sobol",
    "theory",
    "xi",
    "xi_test",
]
