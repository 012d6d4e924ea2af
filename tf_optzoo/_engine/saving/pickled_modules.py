"""The modules that released pickles name, and where their classes are now."""

import importlib
import sys

_MOVED = {
    # Release 0.2.
    "comparison_report": "_tools.tuning.comparison_report",
    "diagnostics": "_tools.fit.diagnostics",
    "evaluation": "_tools.fit.evaluation",
    "input_optimization": "_tools.minimize.input_optimization",
    "quasi_newton": "_tools.minimize.quasi_newton",
    "range_test": "_tools.tuning.range_test",
    "sharpness_aware": "_tools.fit.sharpness_aware",
    # Release 0.3.
    "_engine.loss_scale": "_engine.classes.loss_scale",
    "_tools.fit.backup_folder": "_tools.fit.resume.backup_folder",
}


def register() -> None:
    for old, new in _MOVED.items():
        module = sys.modules[f"tf_optzoo.{old}"] = importlib.import_module(f"tf_optzoo.{new}")
        parent, _, name = f"tf_optzoo.{old}".rpartition(".")
        setattr(sys.modules[parent], name, module)
