"""The old names of functions and classes, which programs and layers read."""


def _named(function, name):
    """Return a function that does the same under its old name."""
    import functools

    @functools.wraps(function)
    def renamed(*args, **kwargs):
        return function(*args, **kwargs)

    renamed.__name__ = renamed.__qualname__ = name
    return renamed


def _old_class_name(cls):
    """Drop the underscore from a class's name, after which a layer names its variables."""
    cls.__name__ = cls.__name__.strip("_").removesuffix("_ported")
    return cls
