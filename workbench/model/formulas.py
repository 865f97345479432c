"""Formulas become columns. They may come from a saved file, so they never run arbitrary code."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from formulaic import Formula, ModelSpec, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser.types import Factor, Term

from workbench.arrays import Floats
from workbench.errors import InputError
from workbench.model.splines import natural_spline

FUNCTIONS = ("I", "C", "log", "exp", "center", "scale", "poly", "ns", "bs", "cr")
_CONTEXT = {"ns": natural_spline}
_ARITHMETIC = (
    *(ast.Expression, ast.Name, ast.Load, ast.Constant, ast.keyword, ast.List),
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.operator, ast.unaryop, ast.cmpop),
)


def parse_formula(text: str, time_name: str = "time") -> SimpleFormula:
    """The right-hand side of a formula, with the user's time column renamed to `time`."""
    name = re.escape(time_name)
    renamed = re.sub(rf"`{name}`|(?<![\w`.]){name}(?![\w`.(])", "time", text.rpartition("~")[2])
    try:
        formula = Formula(renamed)
    except (FormulaicError, SyntaxError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"Cannot read the formula {text!r}: {reason}") from error
    if not isinstance(formula, SimpleFormula):
        raise InputError(f"The formula {text!r} has several parts. Give one, without '|'.")
    _variables(formula)  # Refuses anything but arithmetic.
    if "1" not in formula:
        raise InputError(f"The formula {text!r} must keep its intercept.")
    return formula


def _factor_columns(factor: Factor) -> set[str]:
    """The columns that a factor reads. Anything but arithmetic on them is refused.

    Formulaic's own `required_variables` misses the arguments of splines and `center`.
    """
    if factor.eval_method is not Factor.EvalMethod.PYTHON:
        return {factor.expr} if factor.eval_method is Factor.EvalMethod.LOOKUP else set()
    quoted = r"`([^`]*)`"
    columns, functions = set(re.findall(quoted, factor.expr)), []
    for node in ast.walk(ast.parse(re.sub(quoted, "(0)", factor.expr), mode="eval")):
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in FUNCTIONS:
            functions.append(node.func)
        elif not isinstance(node, _ARITHMETIC):
            raise InputError(
                f"The term {factor.expr!r} is not allowed. "
                f"A formula may use columns, arithmetic and {', '.join(FUNCTIONS)}."
            )
        elif isinstance(node, ast.Name) and node not in functions:
            columns.add(node.id)
    return columns


def formula_columns(text: str, time_name: str = "time") -> list[str]:
    """The covariates that a formula needs."""
    return sorted(_variables(parse_formula(text, time_name)) - {"time"})


def _variables(formula: SimpleFormula) -> set[str]:
    return {name for term in formula for factor in term.factors for name in _factor_columns(factor)}


@dataclass(frozen=True)
class Encoder:
    """A formula that remembers the levels and knots of the data on which it was learned."""

    spec: ModelSpec
    variables: frozenset[str]
    levels: dict[str, pd.Index]

    @classmethod
    def learn(
        cls, text: str, table: pd.DataFrame, time_name: str, covariates: Sequence[str] = ()
    ) -> Self:
        """`covariates` are added as plain look-ups, so their names may hold any character."""
        formula = parse_formula(text, time_name)
        variables = frozenset(_variables(formula) | set(covariates))
        _require_columns(variables, table)
        lookups = [Term([Factor(name, eval_method="lookup")]) for name in covariates]
        terms = SimpleFormula(list(dict.fromkeys([*formula, *lookups])))
        try:
            matrix = terms.get_model_matrix(table, _CONTEXT, output="numpy", na_action="ignore")
        except (FormulaicError, ValueError) as error:
            raise InputError(f"Cannot compute the formula {text!r}: {error}") from error
        levels = {
            name: table[name].cat.categories
            for name in variables
            if isinstance(table[name].dtype, pd.CategoricalDtype)
        }
        return cls(matrix.model_spec, variables, levels)

    @property
    def names(self) -> tuple[str, ...]:
        """Column names, the intercept's first."""
        return tuple(self.spec.column_names)

    @property
    def is_straight(self) -> bool:
        """Whether every column is a straight line in time."""
        factors = (factor for term in self.spec.terms for factor in term.factors)
        return all(f.expr == "time" or "time" not in _factor_columns(f) for f in factors)

    def __call__(self, table: pd.DataFrame) -> Floats:
        _require_columns(self.variables, table)
        for name, levels in self.levels.items():
            if unseen := sorted(set(table[name].unique()) - set(levels), key=str):
                raise InputError(
                    f"{name!r} has the level {unseen[0]!r}, which the model was not fitted to. "
                    f"Its levels are: {', '.join(map(str, levels))}."
                )
        if len(table) == 0:
            return np.empty((0, len(self.names)))
        try:
            matrix = np.asarray(self.spec.get_model_matrix(table, _CONTEXT), dtype=float)
        except (FormulaicError, ValueError) as error:
            raise InputError(f"Cannot compute the model's terms for these rows: {error}") from error
        if not np.isfinite(matrix).all():
            column = self.names[np.isfinite(matrix).all(axis=0).argmin()]
            raise InputError(f"The term {column!r} is missing or infinite for some rows.")
        return matrix


def _require_columns(names: frozenset[str], table: pd.DataFrame) -> None:
    if missing := sorted(names - set(table)):
        available = ", ".join(table) or "none"
        raise InputError(f"The model needs the column {missing[0]!r}. Available here: {available}.")
