"""The module paths of earlier releases, which programs import and pickles name."""

import importlib
import sys

MOVED = {
    "_engine.groups": "_engine.options.groups",
    "_engine.selection": "_engine.options.selection",
    "_masks": "_tools.fit.masks",
    "batches": "_tools.tuning.batches",
    "comparison": "_tools.tuning.comparison",
    "comparison_report": "_tools.tuning.comparison_report",
    "diagnostics": "_tools.fit.diagnostics",
    "evaluation": "_tools.fit.evaluation",
    "input_optimization": "_tools.minimize.input_optimization",
    "layer_wise_decay": "_tools.groups.layer_wise_decay",
    "line_search": "_tools.minimize.line_search",
    "lookup": "_tools.lookup",
    "matrices": "_tools.groups.matrices",
    "quasi_newton": "_tools.minimize.quasi_newton",
    "range_test": "_tools.tuning.range_test",
    "sharpness_aware": "_tools.fit.sharpness_aware",
    "takeover": "_tools.takeover",
    "wrappers.loss_scale": "_engine.loss_scale",
}

for _old, _new in MOVED.items():
    _path = f"{__package__}.{_old}"
    _parent, _, _name = _path.rpartition(".")
    sys.modules[_path] = importlib.import_module(f".{_new}", __package__)
    setattr(importlib.import_module(_parent), _name, sys.modules[_path])
