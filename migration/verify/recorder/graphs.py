"""Record the updates that a session runs."""

# ruff: noqa: B905, UP004

import re
import sys
import threading

import numpy as np

from .entries import (
    dense,
    entry,
    flattened,
    is_statistic,
    last_name,
    paired,
    paired_inputs,
    sample,
    sketch,
)
from .lines import place
from .patching import loaded, wrap
from .queues import Queues

MAX_STEPS = 5000  # tensors of one forward pass
STEP_SAMPLE = 503  # values of each
# Their values are the weights themselves, which an update may overwrite before they are read.
NOT_A_STEP = re.compile("Var|ReadVariable|Identity|Const|Placeholder|Ref|Switch|Enter")


def operations_of(graph, items):
    parts = [getattr(item, "values", None) if hasattr(item, "indices") else item for item in items]
    found = [graph.as_graph_element(part) for part in parts if part is not None]
    return [getattr(element, "op", element) for element in found]


def needed_for(operations, fed):
    """Return the operations that run for these, given those whose results are fed."""
    needed, pending = set(), list(operations)
    while pending:
        operation = pending.pop()
        if operation not in needed:
            needed.add(operation)
            if operation not in fed:
                pending += [tensor.op for tensor in operation.inputs] + operation.control_inputs
    return needed


class GraphWatcher(object):
    """An update is a run of a session that computes the gradient of a variable."""

    def __init__(self, tf, recording, lines):
        self.tf, self.recording = tf, recording
        self.derivations = []  # each call of tf.gradients: its losses, and gradients by name
        self.plans, self.dequeues, self.session = {}, {}, None
        self.held, self.thread = {}, threading.current_thread()
        sessions = loaded("client.session").BaseSession
        self.plain_run = sessions.run
        self.queues = Queues(recording, self.plain_run)
        wrap(sessions, "run", lambda plain, *args, **kwargs: self.run(*args, **kwargs))
        wrap(sessions, "_make_callable_from_options", self.callable_for_keras)
        wrap(sessions, "close", self.close)
        if tf.__version__ >= "2":
            wrap(sessions, "__init__", self.without_fusions)

        def with_place(plain, *args, **kwargs):
            operation = plain(*args, **kwargs)
            operation.recorded_place = lines.now()
            return operation

        wrap(tf.Graph, "_create_op_internal", with_place) or wrap(tf.Graph, "create_op", with_place)
        homes = [loaded("ops.gradients_util"), loaded("ops.gradients_impl")]
        if not any(wrap(home, "_GradientsHelper", self.derive) for home in homes):
            for home in (sys.modules["tensorflow"], loaded("ops.gradients")):
                wrap(home, "gradients", self.derive)

    def without_fusions(self, plain, session, target="", graph=None, config=None):
        """With oneDNN, maximum(x, a * x) becomes one operation even if the product is fetched."""
        own = self.tf.ConfigProto()
        own.CopyFrom(config or loaded("eager.context").context().config)
        options = own.graph_options.rewrite_options
        options.remapping = options.OFF
        plain(session, target, graph, own)

    def derive(self, plain, ys, xs, *args, **kwargs):
        gradients = plain(ys, xs, *args, **kwargs)
        names = [getattr(x, "name", "").partition(":")[0] for x in flattened(xs)]
        variables = self.tf.get_default_graph().get_collection("variables")
        if set(names).isdisjoint(variable.op.name for variable in variables):
            return gradients
        if sum(gradient is not None for gradient in gradients) > 1:
            # Old Keras could update one weight while another's gradient still had to read it.
            gradients = self.tf.tuple(gradients)
        found = [pair for pair in zip(names, gradients) if pair[1] is not None]
        self.derivations.append(([y for y in flattened(ys) if hasattr(y, "op")], found))
        self.plans.clear()
        return gradients

    def callable_for_keras(self, plain, session, options):
        feeds, fetches = list(options.feed), list(options.fetch)
        if not self.plan(session.graph, fetches + list(options.target), feeds)[0]:
            return plain(session, options)
        wanted = [fetches, list(options.target)]

        def call(*values, **_):
            for name, value in zip(feeds, values):
                # Keras' way of feeding checks no shape, and programs came to rely on that.
                tensor = session.graph.as_graph_element(name)
                if not tensor.get_shape().is_compatible_with(np.shape(value)):
                    tensor._shape_val = self.tf.TensorShape(None)
            return self.run(session, wanted, dict(zip(feeds, values)))[0]

        return call

    def plan(self, graph, fetches, feeds):
        """Return an update's losses, gradients and steps, or nothing; and the run's dequeues."""
        ends = operations_of(graph, fetches) if self.derivations else []
        key = frozenset(ends), frozenset(operations_of(graph, feeds) if ends else ())
        if key not in self.plans:
            needed, fed = needed_for(*key), key[1]
            variables = dict((v.op.name, v) for v in graph.get_collection("variables"))
            # Releases differ in which gradients they summarize.
            used = needed_for([end for end in ends if not end.type.endswith("Summary")], fed)
            losses, gradients = [], []
            for ys, found in self.derivations:
                found = [
                    (variables[name], gradient)
                    for name, gradient in found
                    if name in variables and gradient.op in used
                    if graph.is_fetchable(gradient.op)
                ]
                # Gradients that are fed, as from other processes, come without their loss.
                if any(gradient.op not in fed for _, gradient in found):
                    losses += [y for y in ys if graph.is_fetchable(y.op)]
                gradients += found
            self.plans[key] = gradients and (losses, gradients, self.steps(graph, losses, fed))
            needed |= needed_for([loss.op for loss in losses], fed)
            self.dequeues[key] = [
                operation
                for operation in sorted(needed - fed, key=lambda operation: operation._id)
                if operation.type.startswith("QueueDequeue") and graph.is_fetchable(operation)
                if all(map(graph.is_feedable, operation.outputs))
            ]
        return self.plans[key], self.dequeues[key]

    def steps(self, graph, losses, fed):
        """Return the forward pass's tensors in order, each with whether its line hands it on."""
        forward = needed_for([loss.op for loss in losses], fed)
        steps = []
        for operation in sorted(forward, key=lambda operation: operation._id):
            is_inner = operation._control_flow_context is not None and operation.type != "Exit"
            is_step = operation in fed or not NOT_A_STEP.match(operation.type)
            if is_inner or not is_step or not graph.is_fetchable(operation):
                continue
            for tensor in operation.outputs:
                users = [user for user in tensor.consumers() if user in forward]
                is_number = tensor.dtype.is_floating or (
                    operation in fed and tensor.dtype.is_integer
                )
                if is_number and (users or any(tensor is loss for loss in losses)):
                    is_result = not users or any(place(u) != place(operation) for u in users)
                    steps.append((tensor, is_result))
        return steps[:MAX_STEPS]

    def weights(self, session):
        trained = set(name for _, found in self.derivations for name, _ in found)
        variables = session.graph.get_collection("variables")
        found = self.read(session, [v for v in variables if v.dtype.base_dtype.is_floating])
        return [
            entry(v.op.name, value, place(v.op), trained=v.op.name in trained) for v, value in found
        ]

    def read(self, session, variables):
        """Pair those that have a value with it, in few runs: each new one searches the graph."""
        try:
            return list(zip(variables, self.plain_run(session, variables))) if variables else []
        except (self.tf.errors.FailedPreconditionError, self.tf.errors.NotFoundError):
            half = len(variables) // 2
            parts = (variables[:half], variables[half:]) if half else ()
            return [pair for part in parts for pair in self.read(session, part)]

    def assign(self, session, pairs):
        """Give variables values without adding to the graph, which may be final."""
        assigns, feeds = [], {}
        for variable, value in pairs:
            # After init_from_checkpoint, the initializer is the assignment's result.
            assign = getattr(variable.initializer, "op", variable.initializer)
            if assign.inputs[1].name in feeds:  # Two variables start from one tensor.
                self.plain_run(session, assign, {assign.inputs[1]: value})
            else:
                assigns.append(assign)
                feeds[assign.inputs[1].name] = value
        if assigns:
            self.plain_run(session, assigns, feeds)

    def replay(self, session):
        """Start from the original's weights, so that rounding errors do not pile up."""
        own = self.weights(session)
        for each in own if not self.recording.updates else ():
            each["own"] = each["trained"] and sketch(each["value"])
        variables = dict((v.op.name, v) for v in session.graph.get_collection("variables"))
        pairs = [pair for pair in paired(self.recording.originals(), own)[0] if pair[1]["trained"]]
        self.assign(session, [(variables[new["name"]], old["value"]) for old, new in pairs])
        for old, new in pairs:
            new["value"] = old["value"]
        return own

    def without_races(self, session, feed_dict):
        """Keras 2.2 reads its weights as it changes them, and BERT its step. Let it read first."""
        raced = [
            v
            for v in session.graph.get_collection("variables")
            if last_name(v.op.name) in ("iterations", "global_step")
            or (hasattr(v, "_keras_shape") and v.op.type != "VarHandleOp")
        ]
        feeds = dict(feed_dict or {})
        for variable, value in self.read(session, raced):
            if variable.op.type != "VarHandleOp":
                feeds[variable.value()] = value
            for user in variable.op.outputs[0].consumers():
                is_early_read = user.type == "ReadVariableOp" and not user.control_inputs
                if is_early_read and session.graph.is_feedable(user.outputs[0]):
                    feeds[user.outputs[0]] = value
        return feeds

    def inputs(self, session, losses, feeds):
        """Return what the losses are fed. If asked to, put the original's values in its place."""
        fed = set(operations_of(session.graph, flattened(list(feeds))))
        used = sorted(fed & needed_for([y.op for y in losses], fed), key=lambda op: op._id)
        tensors = [
            op.outputs[0]
            for op in used
            if op.type.startswith("Placeholder") and session.graph.is_fetchable(op)
            if op.outputs[0].dtype != self.tf.string
        ]
        values = self.plain_run(session, tensors, feeds) if tensors else []
        own = [entry(each.name, value, place(each.op)) for each, value in zip(tensors, values)]
        originals = self.recording.originals("inputs") if self.recording.replays_inputs else []
        for old, new in paired_inputs(originals, own):
            shape = session.graph.get_tensor_by_name(new["name"]).get_shape()
            if shape.is_compatible_with(old["value"].shape):
                feeds[new["name"]] = new["value"] = old["value"]
        return own

    def run(self, session, fetches, feed_dict=None, *args, **kwargs):
        recording, feeds = self.recording, flattened(list(feed_dict or ()))
        plan, dequeues = self.plan(session.graph, flattened(fetches), feeds)
        if not plan or recording.is_forked():
            # What this run takes from a queue may be fed to the next update.
            if threading.current_thread() is self.thread:
                feed_dict = self.queues.fed(session, dequeues, feed_dict)
            return self.plain_run(session, fetches, feed_dict, *args, **kwargs)

        def run_with(wanted, feeds):
            return self.plain_run(session, [fetches, wanted], feeds, *args, **kwargs)

        with recording.lock:
            feed_dict = self.queues.fed(session, dequeues, feed_dict)
            update = self.first_update if recording.begin_update() else self.later_update
            return update(session, plan, feed_dict, run_with)

    def first_update(self, session, plan, feed_dict, run_with):
        recording, (losses, gradients, steps) = self.recording, plan
        update = {"before": recording.spilled(self.replay(session))}
        wanted = [losses, [pair[1] for pair in gradients], [pair[0] for pair in steps]]
        feed_dict = self.without_races(session, feed_dict)
        update["inputs"] = self.inputs(session, losses, feed_dict)
        result, (at_losses, at_gradients, at_steps) = run_with(wanted, feed_dict)
        update["losses"] = [entry(y.name, v, place(y.op)) for y, v in zip(losses, at_losses)]
        update["gradients"] = [
            entry(v.op.name, dense(value, v.get_shape().as_list()), place(v.op))
            for (v, _), value in zip(gradients, at_gradients)
        ]
        update["steps"] = [
            entry(tensor.name, sample(value, STEP_SAMPLE), place(tensor.op), is_result=is_result)
            for (tensor, is_result), value in zip(steps, at_steps)
        ]
        recording.spilled(update["gradients"])
        del at_gradients, at_steps
        recording.updates.append(update)
        recording.read_weights, self.session = lambda: self.weights(session), session
        recording.end_update()
        update["at_once"] = [dict(e) for e in update["after"] if is_statistic(e["name"])]
        return result

    def later_update(self, session, plan, feed_dict, run_with):
        """Measure the step and take it back."""
        if not self.recording.later:
            self.replay(session)
        by_name = dict((variable.op.name, variable) for variable, _ in plan[1])
        variables = [by_name[name] for name in sorted(by_name)]
        for v, value in self.read(session, [v for v in variables if v.op not in self.held]):
            self.held[v.op] = np.array(value)
        result, losses = run_with(plan[0], self.without_races(session, feed_dict))
        self.recording.add_later_update(losses)
        moved = self.read(session, variables)
        self.recording.add_steps((self.held[v.op], value) for v, value in moved)
        self.assign(session, [(v, self.held[v.op]) for v, _ in moved])
        return result

    def close(self, plain, session):
        if session is self.session:
            self.recording.end_update()
            self.recording.read_weights = self.session = None
        return plain(session)
