"""The way in which ``tf.contrib.learn`` ran an Estimator, on one machine."""

import tensorflow.compat.v1 as tf

from ..tf1.estimators import _estimators


class _LearnRunConfig(_estimators().RunConfig):  # type: ignore[misc]
    """An Estimator's RunConfig that takes the arguments of contrib.learn's."""

    def __init__(
        self,
        master=None,
        num_cores=0,
        log_device_placement=False,
        gpu_memory_fraction=1,
        evaluation_master="",
        **settings,
    ):
        session = tf.ConfigProto(
            allow_soft_placement=True, log_device_placement=log_device_placement
        )
        session.inter_op_parallelism_threads = session.intra_op_parallelism_threads = num_cores
        session.gpu_options.per_process_gpu_memory_fraction = gpu_memory_fraction
        super().__init__(**{"session_config": session, **settings})


class _Experiment:
    """Train an Estimator, and evaluate each checkpoint that comes late enough after the last."""

    def __init__(
        self,
        estimator,
        train_input_fn,
        eval_input_fn,
        train_steps=None,
        eval_steps=100,
        train_monitors=None,
        eval_hooks=None,
        min_eval_frequency=None,
        eval_delay_secs=120,
    ):
        self.estimator, self.train_steps, self.eval_steps = estimator, train_steps, eval_steps
        self._train_input, self._eval_input = train_input_fn, eval_input_fn
        self._train_hooks, self._eval_hooks = list(train_monitors or ()), eval_hooks
        self._interval = 1 if min_eval_frequency is None else min_eval_frequency

    def extend_train_hooks(self, additional_hooks):
        self._train_hooks += additional_hooks

    def train(self, delay_secs=None, listeners=None):
        limits = {"max_steps": self.train_steps, "saving_listeners": listeners}
        return self.estimator.train(self._train_input, self._train_hooks, **limits)

    def evaluate(self, delay_secs=None, name="one_pass"):
        settings = {"steps": self.eval_steps, "hooks": self._eval_hooks, "name": name}
        return self.estimator.evaluate(input_fn=self._eval_input, **settings)

    def train_and_evaluate(self):
        listener, evaluated = tf.train.CheckpointSaverListener(), [0]

        def after_save(session, step):
            if self._interval and step >= evaluated[-1] + self._interval:
                evaluated.append(step)
                self.evaluate(name=None)

        listener.after_save = after_save
        self.train(listeners=[listener])
        return self.evaluate(name=None), []

    def test(self):
        self.estimator.train(self._train_input, self._train_hooks, steps=1)
        return self.estimator.evaluate(input_fn=self._eval_input, steps=1, name="one_pass")


def _run_experiment(experiment_fn, output_dir=None, schedule=None, run_config=None, hparams=None):
    """Make an experiment and call its method that schedule names, as learn_runner.run did."""
    experiment = experiment_fn(output_dir) if output_dir else experiment_fn(run_config, hparams)
    return getattr(experiment, schedule or "train_and_evaluate")()
