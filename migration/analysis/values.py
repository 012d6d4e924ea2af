"""Infer what an expression holds, as far as one file shows it."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import libcst as cst
from libcst.metadata import Assignment

from ..catalog import api
from .bindings import Bindings
from .tree import Tree, code_of

_MAX_STEPS = 24
_FLOAT_OPS = re.compile(
    r"sqrt|rsqrt|exp|log\w*|sigmoid|tanh|soft\w+|l2_\w+|\w*norm|to_(float|double)|\w*_normal|normal"
    r"|\w*cross_entropy\w*|lin_?space|sin|cos|tan|truediv|divide|moments|dropout|conv\dd|floor|ceil"
    r"|reciprocal|inv|erf|mean"
)
_GIVES_NO_NUMBER = re.compile(r"choices?|sample|getstate|Random|(str[fp]|local|gm|asc|c)time")
_FLOAT_BY_DEFAULT = re.compile(r"zeros|ones|eye|(random_)?uniform")
_COUNTING_OPS = re.compile(r"shape|size|rank|arg_?m(ax|in)|count_nonzero")
_BINARY_OPS = re.compile(r"add|sub(tract)?|mul(tiply)?|div|\w*mod|m(ax|in)imum|\w*matmul|pow")
_SAME_TYPE_OPS = re.compile(
    r"constant|Variable|convert_to_tensor|(as)?array|a?range|abs|neg(ative)?|square|sign|identity"
    r"|reduce_(sum|mean|max|min|prod)|reshape|transpose|squeeze|expand_dims|(un)?(pack|stack)|tile"
    r"|slice|gather|clip_by_\w+|relu|cumsum|stop_gradient|\w+_like|reverse|truncatediv|floordiv"
)
_DTYPE_POSITIONS = {"cast": 1, "placeholder": 0, "constant": 1, "zeros": 1, "ones": 1, "array": 1}
_OBJECTS = {"SparseTensor": "sparse", "sparse_placeholder": "sparse", "TensorArray": "tensor_array"}


@dataclass(frozen=True)
class Value:
    # "number", "tensor", "array", "list", "string", "shape", "sparse", "tensor_array" or "cell"
    form: str | None = None
    dtype: str | None = None  # "int" or "float"; of a list, its items'
    is_nonnegative: bool = False
    is_dimension: bool = False
    # Learnt from the calls in this file, which other files may contradict.
    is_from_callers: bool = False


UNKNOWN = Value()
_COUNT = Value("number", "int", is_nonnegative=True)


def _join(values: Iterable[Value | None]) -> Value | None:
    known = [value for value in values if value]
    if not known:
        return None
    forms, dtypes = {value.form for value in known}, {value.dtype for value in known}
    return Value(
        forms.pop() if len(forms) == 1 else None,
        dtypes.pop() if len(dtypes) == 1 else None,
        all(value.is_nonnegative for value in known),
        all(value.is_dimension for value in known),
        any(value.is_from_callers for value in known),
    )


def combine(left: Value, right: Value) -> Value:
    """Return what arithmetic on two values gives."""
    pair = (left, right)
    forms, dtypes = {value.form for value in pair}, {value.dtype for value in pair}
    form = next((f for f in ("tensor", "string", "array", "list", None) if f in forms), "number")
    dtype = "float" if "float" in dtypes else "int" if dtypes == {"int"} else None
    # TensorFlow converts nothing, so one tensor's type is the other operand's too.
    dtype = next((value.dtype for value in pair if value.form == "tensor" and value.dtype), dtype)
    is_surely_float = any(value.dtype == "float" and not value.is_from_callers for value in pair)
    return Value(
        form,
        dtype,
        left.is_nonnegative and right.is_nonnegative,
        is_from_callers=(left.is_from_callers or right.is_from_callers) and not is_surely_float,
    )


def _named_dtype(node: cst.BaseExpression) -> str | None:
    name = code_of(node).strip("'\"").rpartition(".")[2]
    if re.fullmatch(r"u?int\d*", name):
        return "int"
    return "float" if re.fullmatch(r"b?float\d*|double|half", name) else None


def argument_of(call: cst.Call, index: int | None, keyword: str) -> cst.BaseExpression | None:
    for position, argument in enumerate(call.args):
        if argument.keyword.value == keyword if argument.keyword else position == index:
            return None if argument.star else argument.value
    return None


class Values:
    def __init__(self, tree: Tree, bindings: Bindings, has_classic_division: bool) -> None:
        self._tree = tree
        self._references = bindings.references
        self._has_classic_division = has_classic_division
        self._cache: dict[cst.CSTNode, Value | None] = {}
        self._steps = 0
        self._fields: dict[str, list[cst.Attribute]] = defaultdict(list)
        for node in tree.all(cst.Attribute):
            parent = tree.parents[node]
            if isinstance(parent, cst.AssignTarget | cst.AugAssign) and parent.target is node:
                self._fields[code_of(node)].append(node)
        self._flags = {
            code_of(call.args[0].value).strip("'\""): self.function_name(call)
            for call in tree.all(cst.Call)
            if call.args and self.function_name(call).startswith("DEFINE_")
        }

    def function_name(self, call: cst.Call) -> str:
        """Return the last part of a TensorFlow or NumPy function's name, else an empty string."""
        reference = self._references.get(call.func)
        is_numeric = reference and api.is_within(reference.name, "tf", "np")
        return reference.name.rpartition(".")[2] if reference and is_numeric else ""

    def of(self, node: cst.CSTNode) -> Value:
        return self._visit(node) or UNKNOWN

    def definition(self, node: cst.BaseExpression) -> cst.BaseExpression:
        """Follow a name to the one expression that it was given, if there is just one."""
        if isinstance(node, cst.Name) and len(reaching := self.reaching(node)) == 1:
            return self._tree.assigned_value(reaching[0].node) or node
        return node

    def sources(self, node: cst.BaseExpression) -> list[cst.BaseExpression | None]:
        """Return each expression that a name or a field was given; None for one that is unseen."""
        targets: Sequence[cst.CSTNode] = self._fields.get(code_of(node), [])
        if isinstance(node, cst.Name):
            targets = [assignment.node for assignment in self.reaching(node)]
        values = [self._tree.assigned_value(target) for target in targets]
        return values if any(values) else []

    def reaching(self, name: cst.Name) -> Sequence[Assignment]:
        """Return the assignments whose value a name may hold where it is read."""
        tree = self._tree
        assignments, ancestors = tree.assignments(name), list(tree.ancestors(name))
        earlier = [
            assignment
            for assignment in assignments
            if tree.order[assignment.node] < tree.order[name]
            and assignment.scope is tree.scope(name)
            and self._statement(assignment.node) is not self._statement(name)
        ]
        if not earlier:
            return assignments
        loops = [node for node in ancestors if isinstance(node, cst.For | cst.While)]
        block = tree.parents.get(self._statement(earlier[-1].node))
        is_in_same_loop = not loops or loops[0] in tree.ancestors(earlier[-1].node)
        if isinstance(earlier[-1].node, cst.Name) and block in ancestors and is_in_same_loop:
            return earlier[-1:]
        return assignments if loops else earlier

    def _statement(self, node: cst.CSTNode) -> cst.CSTNode:
        outer = self._tree.ancestors(node)
        return next((a for a in outer if isinstance(a, cst.BaseStatement)), node)

    def _visit(self, node: cst.CSTNode) -> Value | None:
        """Return None for a value that is being worked out: it adds nothing to itself."""
        if node in self._cache:
            return self._cache[node]
        if self._steps >= _MAX_STEPS:
            return UNKNOWN
        self._cache[node] = None
        self._steps += 1
        value = self._infer(node)
        self._steps -= 1
        self._cache[node] = value or UNKNOWN
        return value

    def _infer(self, node: cst.CSTNode) -> Value | None:
        match node:
            case cst.Integer():
                return _COUNT
            case cst.Float():
                return Value("number", "float", is_nonnegative=True)
            case cst.BaseString():
                return Value("string")
            case cst.List(elements=elements) | cst.Tuple(elements=elements):
                items = [self.of(element.value) for element in elements]
                joined = _join(items) or UNKNOWN
                dtype = "float" if any(item.dtype == "float" for item in items) else joined.dtype
                return Value("list", dtype, joined.is_nonnegative, False, joined.is_from_callers)
            case cst.ListComp():
                return Value("list")
            case cst.UnaryOperation(operator=cst.Minus(), expression=operand):
                return dataclasses.replace(self.of(operand), is_nonnegative=False)
            case cst.BinaryOperation(left=left, operator=operator, right=right):
                return self._arithmetic(self._visit(left), operator, self._visit(right))
            case cst.IfExp(body=body, orelse=orelse):
                return _join([self._visit(body), self._visit(orelse)])
            case cst.Subscript(value=owner, slice=[first, *_]):
                whole = self.of(owner)
                return whole if isinstance(first.slice, cst.Slice) else self._item(whole)
            case cst.Attribute():
                return self._attribute(node)
            case cst.Call():
                return self._call(node)
            case cst.Name():
                targets = [assignment.node for assignment in self.reaching(node)]
                return _join(map(self._bound, targets)) if targets else UNKNOWN
        return UNKNOWN

    def _arithmetic(
        self, left: Value | None, operator: cst.CSTNode, right: Value | None
    ) -> Value | None:
        if left is None or right is None:
            left = right = left or right
            if left is None or right is None:
                return None
        value, kind = combine(left, right), type(operator).__name__.removesuffix("Assign")
        if kind == "Divide" and not self._has_classic_division:
            return dataclasses.replace(value, dtype="float")
        return dataclasses.replace(value, is_nonnegative=False) if kind == "Subtract" else value

    @staticmethod
    def _item(whole: Value) -> Value:
        if whole.form == "shape":
            return dataclasses.replace(_COUNT, is_dimension=whole.is_dimension)
        form = whole.form if whole.form in ("tensor", "array") else None
        return dataclasses.replace(whole, form=form)

    def _attribute(self, node: cst.Attribute) -> Value | None:
        if targets := self._fields.get(code_of(node)):
            return _join(map(self._bound, targets))
        if node.attr.value == "shape":
            return Value("shape", "int", True, self.of(node.value).form != "array")
        if node.attr.value in ("size", "ndim", "ndims"):
            return _COUNT
        if node.attr.value == "value" and self.of(node.value).is_dimension:
            return _COUNT
        if flag := code_of(node.value).endswith("FLAGS") and self._flags.get(node.attr.value):
            return Value("number", {"DEFINE_integer": "int", "DEFINE_float": "float"}.get(flag))
        return UNKNOWN

    def _bound(self, target: cst.CSTNode) -> Value | None:
        """Return what an assignment target or a parameter is given."""
        parent = self._tree.parents[target]
        if isinstance(target, cst.Param):
            return self._parameter(target)
        if value := self._tree.assigned_value(target):
            return self._visit(value)
        if isinstance(parent, cst.AugAssign):
            before = self._visit(target) if isinstance(target, cst.Name) else None
            return self._arithmetic(before, parent.operator, self._visit(parent.value))
        if isinstance(parent, cst.For | cst.CompFor) and parent.target is target:
            is_range = re.match(r"x?range\(", code_of(parent.iter))
            return Value("number", "int") if is_range else self._item(self.of(parent.iter))
        if isinstance(parent, cst.Element):
            whole = self._tree.assigned_value(self._tree.parents[parent])
            return self._item(self.of(whole)) if whole else UNKNOWN
        return UNKNOWN

    def _parameter(self, parameter: cst.Param) -> Value:
        parameters = cst.ensure_type(self._tree.parents[parameter], cst.Parameters)
        function = self._tree.parents[parameters]
        scope = self._tree.scope(function)
        if not isinstance(function, cst.FunctionDef) or not scope or parameter.star:
            return UNKNOWN
        index = parameters.params.index(parameter) if parameter in parameters.params else None
        given = []
        for assignment in scope.assignments[function.name.value]:
            for access in assignment.references:
                call = self._tree.parents[access.node]
                is_call = isinstance(call, cst.Call)
                passed = argument_of(call, index, parameter.name.value) if is_call else None  # type: ignore[arg-type]
                node = passed or (parameter.default if is_call else None)
                given.append(self._visit(node) if node else UNKNOWN)
        value = _join(given) or UNKNOWN
        return dataclasses.replace(value, is_from_callers=bool(value.form or value.dtype))

    def _call(self, call: cst.Call) -> Value | None:
        if self.function_name(call):
            return self._library_call(call)
        match call.func:
            case cst.Name(value="len"):
                return _COUNT
            case cst.Name(value="int" | "float" as dtype):
                return Value("number", dtype)
            case cst.Name(value="Path") | cst.Attribute(attr=cst.Name(value="Path")):
                return Value("string")
            case cst.Attribute(value=cst.Name(value="time" | "math" | "random")):
                name = call.func.attr.value
                dtype = "int" if name in ("randint", "randrange", "factorial") else "float"
                return UNKNOWN if _GIVES_NO_NUMBER.fullmatch(name) else Value("number", dtype)
            case cst.Name(value="list" | "tuple" | "range"):
                return Value("list")
            case cst.Name(value="min" | "max" | "abs" | "sum") if call.args:
                items = [self.of(argument.value) for argument in call.args]
                return _join(self._item(item) if item.form == "list" else item for item in items)
            case cst.Attribute(attr=cst.Name(value="get_shape")):
                return Value("shape", "int", True, is_dimension=True)
            case cst.Attribute(attr=cst.Name(value="as_list")):
                return Value("shape", "int", True)
            case cst.Attribute(attr=cst.Name(value="astype")) if call.args:
                return Value("array", _named_dtype(call.args[0].value))
            case cst.Attribute(value=owner, attr=cst.Name(value="write" | "unpack" | "unstack")):
                return self._visit(owner)
            case cst.Name() if len(found := self._tree.assignments(call.func)) == 1:
                return self._returned(found[0].node)
        return UNKNOWN

    def _returned(self, function: cst.CSTNode) -> Value | None:
        body = getattr(getattr(function, "body", None), "body", ())
        last = body[-1].body[0] if body and isinstance(body[-1], cst.SimpleStatementLine) else None
        has_one_exit = all(isinstance(line, cst.SimpleStatementLine) for line in body)
        if isinstance(last, cst.Return) and last.value and has_one_exit:
            return self._visit(last.value)
        return UNKNOWN

    def _library_call(self, call: cst.Call) -> Value | None:
        name = self.function_name(call)
        if name in _OBJECTS or name.endswith(("Cell", "Wrapper")):
            return Value(_OBJECTS.get(name, "cell"))
        form = "array" if api.is_within(self._references[call.func].name, "np") else "tensor"
        if _COUNTING_OPS.fullmatch(name):
            return Value(form, "int", is_nonnegative=True)
        if dtype := argument_of(call, _DTYPE_POSITIONS.get(name), "dtype"):
            return Value(form, _named_dtype(dtype))
        if name.startswith("to_int"):
            return Value(form, "int")
        if _FLOAT_OPS.fullmatch(name) or _FLOAT_BY_DEFAULT.fullmatch(name):
            return Value(form, "float")
        operands = [self.of(a.value) for a in call.args[:2] if not a.keyword and not a.star]
        if len(operands) == 2 and _BINARY_OPS.fullmatch(name):
            value = combine(*operands)
        elif operands and _SAME_TYPE_OPS.fullmatch(name):
            value = operands[0]
        else:
            return Value(form)
        keeps_sign = name in ("constant", "reshape", "add", "mul", "multiply", "reduce_sum")
        is_nonnegative = (keeps_sign and value.is_nonnegative) or name in ("abs", "square", "relu")
        return Value(form, value.dtype, is_nonnegative, is_from_callers=value.is_from_callers)
