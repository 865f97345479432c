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

FUNCTIONS = ("I", "C", "log", "exp", "center", "scale", "poly", "bs", "cr")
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
    for term in formula:
        for factor in term.factors:
            if factor.eval_method is Factor.EvalMethod.PYTHON:
                _require_arithmetic(factor.expr)
    if "1" not in formula:
        raise InputError(f"The formula {text!r} must keep its intercept.")
    return formula


def _require_arithmetic(expression: str) -> None:
    for node in ast.walk(ast.parse(re.sub(r"`[^`]*`", "column", expression), mode="eval")):
        known_call = isinstance(node, ast.Call) and getattr(node.func, "id", None) in FUNCTIONS
        if not (known_call or isinstance(node, _ARITHMETIC)):
            raise InputError(
                f"The term {expression!r} is not allowed. "
                f"A formula may use columns, arithmetic and {', '.join(FUNCTIONS)}."
            )


def formula_columns(text: str, time_name: str = "time") -> list[str]:
    """The covariates that a formula needs."""
    return sorted(_variables(parse_formula(text, time_name)) - {"time"})


def _variables(formula: SimpleFormula) -> set[str]:
    return {str(name) for name in formula.required_variables} - set(FUNCTIONS)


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
            spec = terms.get_model_matrix(table, output="numpy", na_action="ignore").model_spec
        except (FormulaicError, ValueError) as error:
            raise InputError(f"Cannot compute the formula {text!r}: {error}") from error
        levels = {
            name: table[name].cat.categories
            for name in variables
            if isinstance(table[name].dtype, pd.CategoricalDtype)
        }
        return cls(spec, variables, levels)

    @property
    def names(self) -> tuple[str, ...]:
        """Column names, the intercept's first."""
        return tuple(self.spec.column_names)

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
        matrix = np.asarray(self.spec.get_model_matrix(table), dtype=float)
        if not np.isfinite(matrix).all():
            column = self.names[np.isfinite(matrix).all(axis=0).argmin()]
            raise InputError(f"The term {column!r} is missing or infinite for some rows.")
        return matrix


def _require_columns(names: frozenset[str], table: pd.DataFrame) -> None:
    if missing := sorted(names - set(table)):
        available = ", ".join(table) or "none"
        raise InputError(f"The model needs the column {missing[0]!r}. Available here: {available}.")
