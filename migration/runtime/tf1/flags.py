"""What ``tf.flags`` allowed until TensorFlow 1.5 made it Abseil's."""

import tensorflow.compat.v1 as tf


def _parsed_flags():
    """Return FLAGS, having read the command line if nothing has yet."""
    import sys

    if not tf.flags.FLAGS.is_parsed():
        tf.flags.FLAGS(sys.argv, known_only=True)
    return tf.flags.FLAGS


def _define_flag(define, name, default, help):
    """Define a flag, and keep its default as it is though it has another type."""
    define(name, None, help)
    tf.flags.FLAGS[name].default = tf.flags.FLAGS[name].value = default


def _set_flag(name, value):
    """Set a flag, and define it first if it is new."""
    if name not in list(_parsed_flags()):
        tf.flags.DEFINE_string(name, None, "Set by the program.")
    tf.flags.FLAGS[name].value = value


def _open_flags():
    """Let the program add attributes to FLAGS, as it could until TensorFlow 1.5."""
    type(tf.flags.FLAGS).__setattr__ = lambda flags, name, value: _set_flag(name, value)


class _FlagValues(dict):
    """The values of the program's own flags. Setting an item sets its flag."""

    def __init__(self):
        for module, flags in _parsed_flags().flags_by_module_dict().items():
            if not module.startswith(("absl.", "tensorflow.")):
                self.update((flag.name, flag.value) for flag in flags)

    def __setitem__(self, name, value):
        super().__setitem__(name, value)
        _set_flag(name, value)

    def __reduce__(self):
        return dict, (dict(self),)


def _with_old_members(owner):
    """Return a view of FLAGS with its old private members, and any other object as it is."""
    import types

    if owner is not tf.flags.FLAGS:
        return owner
    members = {"__parsed": owner.is_parsed(), "__flags": _FlagValues()}
    return types.SimpleNamespace(_parse_flags=_parsed_flags, **members)
