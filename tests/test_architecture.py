"""The package's layout: imports point one way, and private names stay private."""

import ast
import configparser
import importlib.metadata
import importlib.util

import pytest

import tf_optzoo
from tests.support import ROOT

PATHS = sorted((ROOT / "tf_optzoo").rglob("*.py"))
MODULES = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in PATHS}
# From the bottom up. The rest of `_engine` is the shell, and the rest of the package is on top.
LAYERS = "types formulas keras_private backends options state saving update evaluation".split()  # noqa: SIM905
FOR_AUTHORS = {"tf_optzoo.parts", "tf_optzoo.hyperparameters", "tf_optzoo.clipping"}


def tree(module):
    return ast.parse(MODULES[module].read_text("utf-8"))


def imports(module):
    """Each import as (the module that it comes from, the name taken from it or `None`)."""
    for node in ast.walk(tree(module)):
        if isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            relative = "." * node.level + (node.module or "")
            source = importlib.util.resolve_name(relative, module.rpartition(".")[0])
            for alias in node.names:
                whole = f"{source}.{alias.name}"
                is_module = whole in MODULES or f"{whole}.__init__" in MODULES
                yield (whole, None) if is_module else (source, alias.name)


def own_imports(module):
    return {source for source, _ in imports(module) if source.startswith("tf_optzoo")}


def height(module):
    _, package, layer, *_ = [*module.split("."), "", ""]
    if package != "_engine":
        return len(LAYERS) + 1
    return LAYERS.index(layer) if layer in LAYERS else len(LAYERS)


def test_imports_point_down():
    assert [(m, s) for m in MODULES for s in own_imports(m) if height(s) > height(m)] == []


def test_no_imports_form_a_circle():
    waiting = {module: own_imports(module) & MODULES.keys() for module in MODULES}
    while free := [module for module, needs in waiting.items() if needs.isdisjoint(waiting)]:
        waiting = {module: needs for module, needs in waiting.items() if module not in free}
    assert waiting == {}


def test_only_the_backends_import_a_framework():
    importers = {
        module
        for module in MODULES
        for source, _ in imports(module)
        if source.partition(".")[0] in ("tensorflow", "jax", "torch")
    }
    assert importers
    others = [module for module in importers if "._engine.backends." not in module]
    assert others == ["tf_optzoo._tools.fit.on_jax"]


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def private_names_read(module):
    """Private names that the module imports, or reads from an object whose class is elsewhere."""
    nodes = list(ast.walk(tree(module)))
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    own |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    read = {name for _, name in imports(module) if name}
    for node in (node for node in nodes if isinstance(node, ast.Attribute)):
        is_inherited = ast.unparse(node.value) in ("self", "cls", "super()")
        (own if is_inherited else read).add(node.attr)
    return {name for name in read - own if is_private(name)}


def test_no_module_reads_another_s_private_names():
    # These speak to Keras' and the frameworks' own private names.
    checked = [m for m in MODULES if not m.endswith("keras_private") and ".backends." not in m]
    assert private_names_read("tf_optzoo._engine.keras_private")
    assert {m: names for m in checked if (names := private_names_read(m))} == {}


@pytest.mark.parametrize("folder", ["optimizers", "wrappers"])
def test_algorithms_import_only_what_anyone_can(folder):
    package = f"tf_optzoo.{folder}."
    algorithms = [m for m in MODULES if m.startswith(package)]
    taken = {
        (source, name)
        for module in algorithms
        for source, name in imports(module)
        if source.startswith("tf_optzoo") and not source.startswith(package)
    }
    taken.discard(("tf_optzoo._engine.classes.loss_scale", "LossScaleOptimizer"))  # Only exported.
    assert taken
    assert {source for source, _ in taken} <= FOR_AUTHORS
    assert all(name in importlib.import_module(source).__all__ for source, name in taken)


def test_only_the_public_modules_are_at_the_top():
    top = {path.stem for path in PATHS if path.parent.name == "tf_optzoo"}
    assert {name for name in top if not name.startswith("_")} <= set(tf_optzoo.__all__)


def test_only_the_step_hook_replaces_a_running_train_function():
    writers = {
        module.rpartition(".")[2]
        for module in MODULES
        for node in ast.walk(tree(module))
        if isinstance(node, ast.Attribute)
        and node.attr == "train_function"
        and isinstance(node.ctx, ast.Store)
    }
    # The others set it aside between calls of `fit`.
    assert writers == {"step_hook", "range_test", "configurable"}


def test_every_package_is_in_the_wheel():
    settings = configparser.ConfigParser()
    settings.read(ROOT / "setup.cfg", "utf-8")
    packages = {module.removesuffix(".__init__") for module in MODULES if "__init__" in module}
    assert packages <= set(settings["options"]["packages"].split())


def test_the_version_is_that_of_the_installed_package():
    assert tf_optzoo.__version__ == importlib.metadata.version("tf_optzoo")
