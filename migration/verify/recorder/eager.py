"""Record the updates of eager code."""

# ruff: noqa: B905, UP004, UP031

import weakref

import numpy as np

from .entries import dense, entry, is_close, last_name, paired, sketch
from .patching import loaded, wrap


def is_eager():
    return loaded("eager.context").executing_eagerly()


class TapeWatcher(object):
    """An update starts when a tape gives the gradient of a variable."""

    def __init__(self, recording, lines):
        self.recording, self.lines = recording, lines
        self.variables, self.trained = [], set()
        self.own_results = {}  # of the last update, where the original's have replaced them
        self.own_starts = {}  # by a variable's id: what the program gave it before the first update
        self.held = {}  # by name, in the later updates
        self.unclaimed = {}  # the original's starting weights, by their kind and shape
        trained = set(each["name"] for update in recording.start for each in update["gradients"])
        for each in recording.originals():
            kind = last_name(each["name"]), each["value"].shape
            if each["name"] in trained or kind in self.unclaimed:
                self.unclaimed.setdefault(kind, []).append(each["value"])
        if not wrap(loaded("eager.imperative_grad"), "imperative_grad", self.derive):
            return
        variables = loaded("ops.resource_variable_ops").ResourceVariable
        wrap(variables, "_init_from_args", self.create)
        wrap(variables, "assign", self.assign)
        wrap(loaded("training.optimizer").Optimizer, "apply_gradients", self.apply)
        wrap(loaded("eager.backprop").GradientTape, "__enter__", self.replay)

    def create(self, plain, variable, *args, **kwargs):
        plain(variable, *args, **kwargs)
        if hasattr(variable.handle, "numpy") and variable.dtype.is_floating:
            # Now that the program is known to be eager, its tf.function must be so too.
            functions = loaded("eager.def_function")
            if not self.variables and hasattr(functions, "run_functions_eagerly"):
                functions.run_functions_eagerly(True)
            name = variable.name.partition(":")[0]
            count = sum(other.partition("#")[0] == name for other, _, _ in self.variables)
            name += "#%d" % (count + 1) if count else ""
            self.variables.append((name, weakref.ref(variable), self.lines.now()))
            if not self.recording.updates and is_eager():
                self.give_start(name, variable)

    def give_start(self, name, variable):
        """The first forward pass may follow at once, so a weight is paired as it is made."""
        own = variable.numpy()
        waiting = self.unclaimed.get((last_name(name), np.shape(own)))
        if waiting:
            close = next((i for i, value in enumerate(waiting) if is_close(value, own)), None)
            variable.assign(waiting.pop(close or 0).astype(own.dtype))
        self.own_starts[id(variable)] = sketch(own)

    def assign(self, plain, variable, *args, **kwargs):
        result = plain(variable, *args, **kwargs)
        if not self.recording.updates and id(variable) in self.own_starts and is_eager():
            self.own_starts[id(variable)] = sketch(variable.numpy())
        return result

    def apply(self, plain, *args, **kwargs):
        result = plain(*args, **kwargs)
        self.hold()
        return result

    def hold(self):
        """Measure the steps since the last later update, and take them back."""
        for name, variable, _ in self.living() if self.held and is_eager() else ():
            if name in self.held:
                held, moved = self.held[name], variable.numpy()
                if not np.array_equal(moved, held):
                    self.recording.add_steps([(held, moved)])
                    variable.assign(held)

    def replay(self, plain, tape):
        """Go on from the original's weights, so that rounding errors do not pile up."""
        recording = self.recording
        self.hold()
        if recording.read_weights == self.results and is_eager():
            starts = dict((each["name"], each["value"]) for each in recording.updates[-1]["before"])
            variables = dict(each[:2] for each in self.living())
            olds = [each for each in recording.originals() if each["trained"]]
            for old, new in paired(olds, self.weights(only_trained=True))[0]:
                name, value = new["name"], new["value"]
                if name not in self.own_results and not np.array_equal(value, starts.get(name)):
                    self.own_results[name] = new
                    variables[name].assign(old["value"].astype(value.dtype))
        return plain(tape)

    def results(self):
        return [self.own_results.get(each["name"], each) for each in self.weights()]

    def living(self):
        found = [(name, reference(), line) for name, reference, line in self.variables]
        return [each for each in found if each[1] is not None]

    def weights(self, only_trained=False):
        # Keras keeps its metrics and settings in scalars, differently in each version.
        # numpy() has already copied each value, and entry() would copy it again.
        return [
            dict(name=name, value=np.asarray(v.numpy()), place=line, trained=name in self.trained)
            for name, v, line in self.living()
            if name in self.trained or (len(v.shape) and not only_trained)
        ]

    def derive(self, plain, tape, target, sources, *args, **kwargs):
        gradients = plain(tape, target, sources, *args, **kwargs)
        owners = dict((id(each[1].handle), each) for each in self.living())
        pairs = [(owners.get(id(source)), g) for source, g in zip(sources, gradients)]
        pairs = [(owner, g) for owner, g in pairs if owner and g is not None]
        recording = self.recording
        if not pairs or not all(hasattr(y, "numpy") for y in target) or recording.is_forked():
            return gradients
        with recording.lock:
            is_first = recording.begin_update()
            self.trained.update(owner[0] for owner, _ in pairs)
            if is_first:
                self.first_update(target, pairs)
            else:
                recording.hold = self.hold
                recording.add_later_update([loss.numpy() for loss in target])
                for name, variable, _ in self.living():
                    if name in self.trained and name not in self.held:
                        self.held[name] = variable.numpy()
        return gradients

    def first_update(self, losses, pairs):
        recording = self.recording
        update = {"before": recording.spilled(self.weights()), "steps": []}
        starts = dict((name, self.own_starts.get(id(v))) for name, v, _ in self.living())
        for each in update["before"]:
            each["own"] = starts[each["name"]]
        update["losses"] = [entry("loss", loss.numpy(), self.lines.now()) for loss in losses]
        update["gradients"] = [
            entry(name, dense(gradient, tuple(variable.shape.as_list())), line)
            for (name, variable, line), gradient in pairs
        ]
        recording.spilled(update["gradients"])
        recording.updates.append(update)
        # They are read after the program's own references may have gone.
        self.kept, recording.read_weights = self.living(), self.results
        self.own_results = {}
