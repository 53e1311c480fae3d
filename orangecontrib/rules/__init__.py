"""IF-THEN rules that people can read, check, correct and reuse."""

from importlib import import_module
from typing import Any

# Names load on first use, so that the canvas starts without them.
_HOMES = {
    "AdaptiveRuleEnsembleLearner": "learners.ensemble.learner",
    "CN2PlusLearner": "learners.cn2plus.learner",
    "CleaningLearner": "review.cleaning",
    "CombinedLearner": "learners.combined",
    "ExpertRulesLearner": "learners.expert",
    "Knowledge": "core.knowledge",
    "RuleModel": "core.model",
    "RulesISLearner": "learners.rulesis.learner",
    "SklearnClassifier": "interop.sklearn_adapter",
    "export_rules": "interop.export",
    "review_labels": "review.suspects",
    "to_rules": "interop.importing",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
