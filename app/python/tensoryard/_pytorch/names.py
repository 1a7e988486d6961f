"""Gives an export of PyTorch's the names that its author knows."""

import ast
import re
from collections import Counter
from collections.abc import Container
from typing import Any


def name_batches(model: Any) -> None:
    """The exporter calls an open size something like s77."""
    axes = [value.shape[0] for value in model.graph.inputs if value.shape]
    symbols = dict.fromkeys(axis.value for axis in axes if not isinstance(axis, int))
    names = {symbol: f"batch{at + 1 if at else ''}" for at, symbol in enumerate(symbols)}

    def renamed(axis: Any) -> Any:
        if isinstance(axis, int) or axis.value is None:
            return axis
        return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), axis.value)

    for value in [*model.graph.inputs, *model.graph.outputs]:
        if value.shape is not None:
            value.shape = type(value.shape)([renamed(axis) for axis in value.shape])


def scope_of(node: Any, parts: Container[str]) -> str:
    """The name of the innermost module that made the node."""
    scopes = ast.literal_eval(node.metadata_props.get("pkg.torch.onnx.name_scopes", "[]"))
    return str(next((scope for scope in reversed(scopes[:-1]) if scope in parts), ""))


def name_nodes(model: Any, module: Any) -> None:
    """A layer that is one node gives it its name. Other nodes are named by their module and operator."""
    parts = dict(module.named_modules(remove_duplicate=False))

    nodes = [(node, scope_of(node, parts)) for node in model.graph]
    kinds: dict[str, set[str]] = {}
    for node, scope in nodes:
        kinds.setdefault(scope, set()).add(node.op_type)
    uses = Counter(value.name for value in [*model.graph.inputs, *model.graph.outputs])
    for node, scope in nodes:
        is_layer = scope and len(kinds[scope]) == 1 and next(parts[scope].children(), None) is None
        name = scope if is_layer else f"{scope}.{node.op_type.lower()}".lstrip(".")
        node.name = f"{name}_{uses[name]}" if uses[name] else name
        uses[name] += 1


def name_outputs(model: Any) -> None:
    """The exporter names them after the operator that happens to come last."""
    graph = model.graph
    taken = {value.name for value in graph.inputs} | set(graph.initializers)
    taken |= {value.name for node in graph for value in node.outputs}
    for index, value in enumerate(graph.outputs):
        name = "output" if len(graph.outputs) == 1 else f"output_{index}"
        if name not in taken and value.producer() is not None:
            value.name = name
