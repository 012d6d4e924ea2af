"""Find what ties a module to Keras 2 or older, and what ties it to Keras 3."""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ..catalog import api, keras
from .names import Names, Reference

# Standalone Keras lost these when it became tf.keras, and ran on a graph until then.
_GRAPH_ERA_NAME = re.compile(
    r"keras\.(backend\.(tensorflow_backend|[gs]et_session|gradients|placeholder|(set_)?image_dim_ordering)"
    r"|legacy|engine\.topology|layers\.(Merge|(recurrent\.)?Recurrent)"
    r"|initializations|objectives|utils\.multi_gpu_model)\b"
)
_KERAS1_METHOD_KEYWORDS = {"nb_epoch", "samples_per_epoch", "nb_val_samples", "show_accuracy"}
_KERAS2_METHOD_KEYWORDS = {"workers", "use_multiprocessing", "max_queue_size", "sample_weight_mode"}
_KERAS2_METHOD = re.compile(r"(fit|predict|evaluate)_generator|predict_classes|add_metric")
_GRAPH_ERA_METHOD = re.compile(r"get_updates|_make_(predict|train|test)_function")
_TRAINING_FLAG = re.compile(r"(is_)?train(ing)?|True|False")
# Each fails in Keras 3, or trains otherwise, if its owner is Keras'. The text cannot show that.
_LIKELY_KERAS2 = re.compile(
    r"\.(reset_states|compiled_loss|_decayed_lr|get_initial_state|add_variable)\("
    r"|\w*shape\.as_list\(|(model|vae)\.add_loss\(|opt\w*\.minimize\(|Reduction\.AUTO\b"
    r"|\bname *= *f?[\"'][^\"'\n]*/|\bInput\((shape *= *)?\(?(\d+|\w+_(dim|size|len))\)"
    r"|\bself\.\w+ *= *tf\.Variable\(|\(tf\.Module\)|\.watch\(.*trainable_"
    r"|\.build\((input_shape *= *)?[(\[]|\((\w+\.)*LearningRateSchedule\):"
    r"|outputs *= *self\.call\("
)
_SUFFIXES = {"save_weights": (".weights.h5",), "save": (".keras", ".h5", ".hdf5")}


@dataclass(frozen=True)
class Sign:
    line: int
    column: int
    text: str
    is_graph_era: bool = False
    has_keras3_port: bool = False  # though Keras 2 is the safer home


@dataclass
class KerasUse:
    is_used: bool = False
    is_standalone: bool = False
    signs: list[Sign] = field(default_factory=list)  # what Keras 3 cannot run
    needs_keras3: bool = False
    has_old_optimizer: bool = False  # which alone can be ported to Keras 3
    has_subclass: bool = False
    has_lazy_optimizer: bool = False  # which in tf_keras leaves rows outside the batch alone
    has_addons_optimizer: bool = False


def _keywords(call: ast.Call) -> set[str]:
    return {keyword.arg for keyword in call.keywords if keyword.arg}


def _is_atom(node: ast.expr) -> bool:
    return isinstance(node, ast.Name | ast.Constant)


def is_keras1_convolution(name: str, positional: int) -> bool:
    """Keras 1 took a kernel's height and width apart, where Keras 2 has its size and strides."""
    return bool(re.search(r"\.Conv(olution)?2D$", name)) and positional == 3


class _Reader:
    def __init__(self, names: Names, references: Mapping[ast.expr, Reference]) -> None:
        self.use = KerasUse()
        self._names = names
        self._references = references
        self._values: dict[str, ast.expr] = {}
        self._flagged_calls: list[ast.Call] = []  # those that may pass `training` by position

    def _name(self, node: ast.expr) -> str:
        return self._references[node].name if node in self._references else ""

    def _sign(
        self, node: ast.expr | ast.stmt | ast.alias, text: str, is_graph_era: bool = False
    ) -> None:
        if not self._names.is_guarded(node.lineno):
            self.use.signs.append(Sign(node.lineno, node.col_offset + 1, text, is_graph_era))

    def read_name(self, node: ast.expr | ast.alias, name: str) -> None:
        self.use.has_addons_optimizer |= api.is_within(name, "tfa.optimizers")
        self.use.needs_keras3 |= self.use.has_addons_optimizer
        plain = keras.plain_name(name)
        if plain is None:
            return
        if api.is_within(name, "tf.python") and api.exists_today(name):
            if keras.is_model_part(plain):
                self.use.is_used = True
                self._sign(node, name)
            return
        is_bundled = plain != name
        self.use.is_used = True
        self.use.is_standalone |= not is_bundled
        self.use.has_lazy_optimizer |= plain.lower().endswith(".sgd")
        self.use.has_old_optimizer |= ".optimizers.legacy" in plain
        if keras.in_keras3(plain, is_bundled) and ".layers.experimental" in plain:
            if not self._names.is_guarded(node.lineno):
                self.use.signs.append(Sign(node.lineno, node.col_offset + 1, name, False, True))
        elif keras.in_keras3(plain, is_bundled):
            self.use.needs_keras3 |= not keras.in_keras2(plain) or name.startswith("keras.src")
        elif _GRAPH_ERA_NAME.match(name):
            self._sign(node, name, is_graph_era=True)
        elif keras.in_keras2(plain) and not keras.SHARPNESS_AWARE.startswith(plain):
            self._sign(node, name)

    def read_call(self, call: ast.Call) -> None:
        name, given = self._name(call.func), _keywords(call)
        if any(_TRAINING_FLAG.fullmatch(ast.unparse(a)) for a in call.args[1:] if _is_atom(a)):
            self._flagged_calls.append(call)
        if not (plain := keras.plain_name(name)):
            if isinstance(call.func, ast.Attribute) and not name:
                self._read_method(call, call.func)
            return
        successor = keras.in_keras2(plain) or plain
        self.use.has_old_optimizer |= ".optimizers." in plain and bool(given & {"lr", "decay"})
        in_2, in_3 = keras.keywords(successor, "2"), keras.keywords(successor, "3")
        is_square = len(call.args) == 3 and ast.dump(call.args[1]) == ast.dump(call.args[2])
        if plain == "keras.layers.merge" or (name.endswith(".Convolution2D") and is_square):
            self._sign(call, f"{name} as Keras 1 took it", is_graph_era=plain == name)
        elif in_2 and (old := (given - in_2) & api.table("renames")["keras1_keywords"].keys()):
            self._sign(call, f"{min(old)}= of {name}", is_graph_era=True)
        elif in_2 and in_3 and (old := (given & in_2) - in_3):
            self._sign(call, f"{min(old)}= of {name}")
        elif successor.endswith(".ModelCheckpoint"):
            is_weights = any(
                keyword.arg == "save_weights_only" and ast.unparse(keyword.value) == "True"
                for keyword in call.keywords
            )
            self._read_path(call, (".weights.h5",) if is_weights else (".keras", ".h5"))

    def _read_method(self, call: ast.Call, function: ast.Attribute) -> None:
        method, given = function.attr, _keywords(call)
        is_training = method.startswith(("fit", "predict", "evaluate", "compile"))
        first = call.args[0] if call.args else None
        if is_training and (old := given & _KERAS1_METHOD_KEYWORDS):
            self._sign(call, f"{min(old)}= of {method}", is_graph_era=True)
        elif is_training and (old := given & _KERAS2_METHOD_KEYWORDS):
            self._sign(call, f"{min(old)}= of {method}")
        elif _GRAPH_ERA_METHOD.fullmatch(method) and self.use.is_standalone:
            self._sign(call, method, is_graph_era=True)
        elif _KERAS2_METHOD.fullmatch(method):
            self._sign(call, method)
        elif method == "add_weight" and isinstance(first, ast.Tuple) and self.use.is_standalone:
            self._sign(call, "add_weight with the shape first", is_graph_era=True)
        elif method == "add_weight" and first and self._ending(first) is not None:
            self._sign(call, "add_weight with the name first")
        elif method in _SUFFIXES and (method != "save" or "model" in ast.unparse(function.value)):
            self._read_path(call, _SUFFIXES[method])

    def read_positional_flags(self, tree: ast.Module) -> None:
        """Keras 3 lets only tensors be passed to a layer by position."""
        if not self._flagged_calls:
            return
        classes: set[str] = set()
        layers: set[str] = set()

        def is_layer_class(node: ast.expr) -> bool:
            plain = keras.plain_name(self._name(node)) or ""
            is_keras = re.match(
                r"keras\.(layers\.|models\.|applications\.|Model|Sequential)", plain
            )
            return bool(is_keras) or ast.unparse(node) in classes

        def is_layer(node: ast.expr) -> bool:
            match node:
                case ast.Subscript(value=inner) | ast.ListComp(elt=inner) | ast.List([inner, *_]):
                    return is_layer(inner)
                case ast.Call(func=function):
                    return is_layer_class(function)
            return ast.unparse(node) in layers

        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef) and any(map(is_layer_class, node.bases)):
                classes.add(node.name)
        for node in ast.walk(tree):
            if isinstance(node, ast.Assign) and is_layer(node.value):
                layers.add(ast.unparse(node.targets[0]))
            elif isinstance(node, ast.For) and is_layer(node.iter):
                layers.add(ast.unparse(node.target))
        for call in self._flagged_calls:
            if is_layer(call.func):
                self._sign(call, "a layer that is given `training` by position")

    def _read_path(self, call: ast.Call, suffixes: tuple[str, ...]) -> None:
        named = (keyword.value for keyword in call.keywords if keyword.arg == "filepath")
        path = next(named, call.args[0] if len(call.args) == 1 else None)
        ending = self._ending(path) if path else None
        if ending and not any(ending.endswith(s) or s.endswith(ending) for s in suffixes):
            self._sign(call, f"a file name that does not end in {suffixes[0]}")

    def _ending(self, node: ast.expr, depth: int = 5) -> str | None:
        """Return the text that a string is known to end with."""
        match node:
            case _ if depth == 0:
                return None
            case ast.Constant(value=str(text)):
                return None if re.search(r"(%s|\{\w*\})$", text) else text
            case ast.Name(id=name) if name in self._values:
                return self._ending(self._values[name], depth - 1)
            case (
                ast.BinOp(op=ast.Add() | ast.Div(), right=last)
                | ast.BinOp(op=ast.Mod(), left=last)
                | ast.JoinedStr(values=[*_, last])
                | ast.Call(func=ast.Attribute(attr="format", value=last))
                | ast.Call(func=ast.Attribute(attr="join"), args=[_, *_, last])
            ):
                return self._ending(last, depth - 1)
        return None

    def _is_symbolic(self, node: ast.expr, symbols: set[str]) -> bool:
        """Tell whether an expression is a tensor of a functional model that is being built."""
        match node:
            case ast.Name(id=name):
                return name in symbols
            case ast.List(elts=parts) | ast.Tuple(elts=parts):
                return any(self._is_symbolic(part, symbols) for part in parts)
            case ast.BinOp(left=left, right=right):
                return self._is_symbolic(left, symbols) or self._is_symbolic(right, symbols)
            case ast.Call(func=function, args=arguments):
                name = keras.plain_name(self._name(function)) or ""
                is_layer = isinstance(function, ast.Call) or name.startswith("keras.layers.")
                takes_one = bool(arguments) and self._is_symbolic(arguments[0], symbols)
                return name.endswith(".Input") or (is_layer and takes_one)
        return False

    def _read_operation(self, call: ast.Call, own: set[str], outer: set[str]) -> None:
        name = self._name(call.func)
        plain = keras.plain_name(name)
        is_operation = ".backend." in plain if plain else api.is_within(name, "tf")
        if not is_operation or name.endswith(("int_shape", "is_keras_tensor", "is_tensor")):
            return
        if any(self._is_symbolic(argument, own) for argument in call.args):
            self._sign(call, f"{name} on a Keras tensor")
        elif any(self._is_symbolic(argument, outer) for argument in call.args):
            self._sign(call, f"{name} on a Keras tensor, in a loss", is_graph_era=plain == name)

    def _read_constructor(self, subclass: ast.ClassDef) -> None:
        """Keras 3's Layer and Model take only keywords."""
        bases = [keras.plain_name(self._name(base)) or "" for base in subclass.bases]
        if not any(base.endswith((".Model", ".Layer")) for base in bases):
            return
        for call in (node for node in ast.walk(subclass) if isinstance(node, ast.Call)):
            is_base = re.fullmatch(r"super\(.*\)\.__init__", ast.unparse(call.func))
            if is_base and len(call.args) == 1 and isinstance(call.args[0], ast.Constant):
                self._sign(call, "a layer's base class that is given an argument by position")

    def read_body(self, owner: ast.AST, outer: set[str]) -> None:
        """Read a module's or a function's code in order, and then the functions inside it."""
        own: set[str] = set()
        inner = []
        for node in _in_order(owner):
            if isinstance(node, ast.Call):
                self.read_call(node)
                self._read_operation(node, own, outer)
            elif isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name):
                self._values[target.id] = node.value
                (own.add if self._is_symbolic(node.value, own) else own.discard)(target.id)
            elif isinstance(node, ast.Attribute) and self.use.is_standalone:
                is_set = isinstance(node.ctx, ast.Store) and node.attr == "trainable_weights"
                if is_set or node.attr in ("_keras_shape", "metrics_tensors"):
                    self._sign(node, node.attr, is_graph_era=True)
            elif isinstance(node, ast.ClassDef):
                bases = (keras.plain_name(self._name(base)) for base in node.bases)
                self.use.has_subclass |= any(base and ".optimizers" not in base for base in bases)
                self._read_constructor(node)
            elif isinstance(node, ast.FunctionDef | ast.Lambda):
                inner.append(node)
                if getattr(node, "name", "") == "get_updates" and self.use.is_standalone:
                    self._sign(node, "get_updates", is_graph_era=True)
        for function in inner:
            self.read_body(function, own - _bound_in(function) if own else own)


def _bound_in(function: ast.AST) -> set[str]:
    nodes = list(ast.walk(function))
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return stored | {node.arg for node in nodes if isinstance(node, ast.arg)}


def _in_order(owner: ast.AST) -> Iterator[ast.AST]:
    """Yield each node after its parts, without entering functions."""
    for child in ast.iter_child_nodes(owner):
        if not isinstance(child, ast.FunctionDef | ast.Lambda | ast.Name | ast.Constant):
            yield from _in_order(child)
        yield child


def keras_use(
    tree: ast.Module, text: str, names: Names, references: Mapping[ast.expr, Reference]
) -> KerasUse:
    reader = _Reader(names, references)
    for alias, (_, path) in names.imports.items():
        reader.read_name(alias, path)
    for node, reference in references.items():
        reader.read_name(node, reference.name)
    reader.use.has_lazy_optimizer |= bool(re.search(r"(?i)\b(nadam|adamax|adadelta)\b", text))
    # A script may train a model that another module builds.
    if reader.use.is_used or re.search(r"\.fit|_generator\(|save_weights|predict_classes", text):
        reader.read_body(tree, set())
        reader.read_positional_flags(tree)
    if reader.use.is_used and (found := _LIKELY_KERAS2.search(text)):
        line = text.count("\n", 0, found.start()) + 1
        reader.use.signs.append(Sign(line, 1, found[0].strip(".("), has_keras3_port=True))
    reader.use.signs.sort(key=lambda sign: (sign.line, sign.column))
    return reader.use
