"""Looking into traced TensorFlow graphs."""


def op_types(graph):
    return {op.type for op in graph.get_operations()}


def compiled_calls(graph):
    """The calls that TensorFlow must run through XLA, or else fail."""
    return [op for op in graph.get_operations() if op.node_def.attr["_XlaMustCompile"].b]
