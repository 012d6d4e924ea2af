"""Optimizers and moving averages, whose slots and sparse updates changed after 0.12."""

import re

import libcst as cst

from ...analysis.tree import code_of
from ...catalog.api import V0, V2
from ...rewrite.calls import Call
from ...rewrite.context import Context
from ...rewrite.rule import on_call, on_node

_SLOT_MAKER = re.compile(
    r"tf\.train\.((?!Gradient)\w*Optimizer|ExponentialMovingAverage)|.*(slot_creator|optimize_loss)"
)
_NONLINEAR = ("Adam", "Adagrad", "Adadelta", "Ftrl", "Momentum", "ProximalAdagrad", "RMSProp")


@on_node(cst.Module)
def slots_under_reuse(context: Context, original: cst.Module, updated: cst.Module) -> cst.CSTNode:
    plan, references = context.plan, context.bindings.references.items()
    if V0 not in plan.versions or V2 in plan.versions or not plan.habits.reuses_variables:
        return updated
    if node := next((node for node, found in references if _SLOT_MAKER.match(found.name)), None):
        message = "slots can again be made while a scope reuses its variables, as in 0.12"
        context.set_up("_allow_slots_under_reuse", node, "leaked-reuse", message)
    return updated


@on_call(*(f"tf.train.{name}Optimizer" for name in _NONLINEAR))
def repeated_rows(call: Call) -> None:
    plan = call.context.plan
    if call.version == V0 and plan.versions == {V0} and plan.habits.has_sparse_gradients:
        if "Adadelta" in call.name:
            message = "on an embedding, 0.12's Adadelta took other steps than today's"
            call.report("check", "numbers-changed", message)
        call.wrapper = "inline.row_by_row"
        message = "an embedding's repeated rows are applied one by one, as in 0.12, and not summed"
        call.context.report(call.original, "changed", "repeated-rows", message)


@on_call("tf.train.AdadeltaOptimizer")
def adadelta_of_unknown_version(call: Call) -> None:
    if call.version == V0 and call.context.plan.versions != {V0}:
        message = "Adadelta took other steps in 0.12; if the code is that old, pass --from 0.12"
        call.report("check", "numbers-changed", message)


def _may_average_tensors(context: Context) -> bool:
    applied = [
        code_of(context.values.definition(call.args[0].value))
        for call in context.tree.all(cst.Call)
        if isinstance(call.func, cst.Attribute) and call.func.attr.value == "apply" and call.args
    ]
    return any("_variables()" not in code for code in applied) or ".apply(" not in context.code


@on_call("tf.train.ExponentialMovingAverage")
def debiased_average(call: Call) -> None:
    if call.version != V0 or not _may_average_tensors(call.context):
        return
    message = "0.12 debiased the moving average of a tensor"
    if call.context.plan.versions == {V0}:
        call.target = "inline.ExponentialMovingAverage"
        call.report("changed", "moving-average", f"{message}, as the local class does")
    else:
        call.report(
            "check", "moving-average", f"{message}; if the code is that old, pass --from 0.12"
        )


@on_call("tf.contrib.opt.ScipyOptimizerInterface")
def scipy_constraints(call: Call) -> None:
    if call.get("equalities", "inequalities", "var_to_bounds"):
        message = "constraints are not ported; pass them to scipy.optimize.minimize yourself"
        call.report("manual", "arguments", message)
