"""The formulas of an exercise file: arithmetic on named values, read and never run as Python."""

import ast
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from string import Formatter
from typing import Any

from workbench.errors import InputError

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
}


class Scope(Formatter):
    """Named values and functions. `format(text)` fills in each `{formula}` or `{formula:.2f}`."""

    def __init__(self, functions: Mapping[str, Callable[..., Any]], **values: Any) -> None:
        self.functions, self.values = functions, values

    def evaluate(self, formula: str | float) -> Any:
        try:
            return self._value(ast.parse(str(formula).strip(), mode="eval").body)
        except (SyntaxError, ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"In the formula {formula!r}: {error}") from error

    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        return self.evaluate(field_name), field_name

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, list):
            return ", ".join(self.format_field(item, format_spec) for item in value)
        if isinstance(value, float):
            return format(value, format_spec or "zg").replace("-", "−")
        return format(value, format_spec)

    def _value(self, node: ast.expr) -> Any:
        value = self._value
        match node:
            case ast.Constant(constant):
                return constant
            case ast.List(items):
                return [value(item) for item in items]
            case ast.Name(name):
                return _look_up(name, self.values)
            case ast.Attribute(owner, name) if isinstance(fields := value(owner), dict):
                return _look_up(name, fields)
            case ast.Subscript(items, ast.expr() as at) if isinstance(listed := value(items), list):
                return listed[value(at)]
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value(operand))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value(left), value(right))
            case ast.Compare(left, [op], [right]) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value(left), value(right))
            case ast.IfExp(condition, then, otherwise):
                return value(then if value(condition) else otherwise)
            case ast.Call(ast.Name(name), arguments, keywords):
                named = {str(keyword.arg): value(keyword.value) for keyword in keywords}
                return _look_up(name, self.functions)(*map(value, arguments), **named)
        raise InputError(f"{ast.unparse(node)} is not allowed.")


def _look_up(name: str, known: Mapping[str, Any]) -> Any:
    if name not in known:
        raise InputError(f"{name!r} is unknown. Choose from: {', '.join(known)}.")
    return known[name]
