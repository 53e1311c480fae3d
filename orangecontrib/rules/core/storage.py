"""The versioned state of a pickled model: plain values, arrays and domains, and no rows."""

from dataclasses import astuple, fields
from typing import TYPE_CHECKING, Any

from Orange.data import Domain

from orangecontrib.rules.core.conditions import AnyOf, Condition, Op, Term
from orangecontrib.rules.core.rows import Note
from orangecontrib.rules.core.rules import Rule, RuleTable

if TYPE_CHECKING:
    from orangecontrib.rules.core.model import RuleModel

MODEL_VERSION = 1
COUNT_DECIMALS = 4  # weighted counts are rounded in the model, so that its text is exact
PARTS = (
    *("domain", "rules", "default", "decision", "prior"),
    *("smoothing", "start", "scales", "notes", "arbiter", "checksum"),
)


def pack(model: "RuleModel") -> dict[str, Any]:
    rules = {field.name: getattr(model.rules, field.name) for field in fields(RuleTable)}
    return {name: getattr(model, name) for name in PARTS} | {
        "version": MODEL_VERSION,
        "name": model.name,
        "domain": _without_metas(model.domain),
        "original_domain": _without_metas(model.original_domain),
        "rules": rules | {"terms": tuple(map(_pack_term, model.rules.terms))},
        "default": astuple(model.default),
        "decision": str(model.decision),
        "notes": tuple(map(tuple, model.notes)),
    }


def unpack(state: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `RuleModel`."""
    check_version(state, MODEL_VERSION)
    rules = {
        name: part.copy() if hasattr(part, "flags") else part  # joblib loads arrays read-only
        for name, part in state["rules"].items()
    }
    rules["terms"] = tuple(map(_unpack_term, rules["terms"]))
    return {name: state[name] for name in PARTS} | {
        "rules": RuleTable(**rules),
        "default": Rule(*state["default"]),
        "notes": [Note(*note) for note in state["notes"]],
    }


def check_version(state: dict[str, Any], known: int) -> None:
    if state["version"] > known:
        raise ValueError("This model was saved by a newer Orange3-Rules. Update the add-on.")


def _without_metas(domain: Domain) -> Domain:
    # The values of a categorical meta are often the names of the training rows.
    return Domain(domain.attributes, domain.class_vars) if domain.metas else domain


def _pack_term(term: Term) -> Any:
    if isinstance(term, AnyOf):
        return [list(map(_pack_term, alternative)) for alternative in term.alternatives]
    return term.column, str(term.op), term.value


def _unpack_term(packed: Any) -> Term:
    if isinstance(packed, list):
        return AnyOf(tuple(tuple(map(_unpack_term, alternative)) for alternative in packed))
    column, op, value = packed
    return Condition(column, Op(op), value)
