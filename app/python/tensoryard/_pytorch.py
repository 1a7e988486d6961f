"""Exports a PyTorch module so that the model has the module's own layers and names."""

import ast
import contextlib
import logging
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from torch.utils import _pytree as pytree

from tensoryard._native import Error

_HIDDEN_DOMAIN = "tensoryard.hidden"


def _as_torch(value: Any) -> Any:
    is_array = hasattr(value, "__array__") and not isinstance(value, torch.Tensor)
    return torch.tensor(value) if is_array else value


def _arguments_of(example: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if isinstance(example, Mapping):
        return (), pytree.tree_map(_as_torch, dict(example))
    return pytree.tree_map(_as_torch, example if isinstance(example, tuple) else (example,)), {}


@contextlib.contextmanager
def _ready_for_export(module: Any) -> Iterator[None]:
    """An export in eval mode would lose the Dropouts, which training needs. The engine switches them."""
    modes = [(part, part.training) for part in module.modules()]
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    try:
        for part, _ in modes:
            part.training = type(part) is torch.nn.Dropout
        logger.setLevel(logging.ERROR)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            yield
    finally:
        logger.setLevel(level)
        for part, was_training in modes:
            part.training = was_training


def _traced(module: Any, args: tuple[Any, ...], kwargs: dict[str, Any], dynamic_shapes: Any) -> Any:
    try:
        return torch.onnx.export(
            module,
            args,
            kwargs=kwargs,
            dynamic_shapes=dynamic_shapes,
            dynamo=True,
            optimize=False,
            verbose=False,
        )
    except ModuleNotFoundError as error:
        raise Error(f"PyTorch's exporter needs {error.name}; pip install onnxscript brings it") from error
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise Error(f"PyTorch could not export {type(module).__name__}: {cause}") from error


def _with_open_batch(module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    shapes = torch.export.ShapesCollection()
    for leaf in pytree.tree_leaves((args, kwargs)):
        if isinstance(leaf, torch.Tensor) and leaf.dim() > 1:
            shapes[leaf] = {0: torch.export.Dim.AUTO}
    program = _traced(module, args, kwargs, shapes.dynamic_shapes(module, args, kwargs))
    # Code such as `if len(x) > 4` was traced one way only, and ONNX has no place for that condition.
    if _has_conditions_on_batch(program.exported_program):
        return _traced(module, args, kwargs, None)
    axes = [value.shape[0] for value in program.model.graph.inputs if value.shape]
    names = dict.fromkeys(axis.value for axis in axes if not isinstance(axis, int))
    _rename_sizes(program.model, {old: f"batch{at + 1 if at else ''}" for at, old in enumerate(names)})
    return program


def _has_conditions_on_batch(exported: Any) -> bool:
    """Tries the conditions that tracing assumed on some sizes, large and small, odd and even."""
    values = [node.meta.get("val") for node in exported.graph.nodes if node.op == "placeholder"]
    sizes = [value.shape[0] for value in values if isinstance(value, torch.Tensor) and value.dim() > 0]
    traced = [size.node for size in sizes if isinstance(size, torch.SymInt)]
    if not traced:
        return False
    environment = traced[0].shape_env
    conditions = [guard.expr for guard in environment.guards]
    conditions += [each.expr for listed in environment.deferred_runtime_asserts.values() for each in listed]
    symbols = {symbol for size in traced for symbol in size.expr.free_symbols}
    conditions = [environment.replace(condition) for condition in conditions]
    for symbol in symbols:
        bounds = environment.var_to_range[symbol]
        conditions += [symbol >= bounds.lower, symbol <= bounds.upper]
    tried = (*range(2, 66), 255, 256, 1000, 4097)
    return any(
        condition.subs(dict.fromkeys(symbols, size)) == False  # noqa: E712, since SymPy's answer may be neither
        for condition in conditions
        if condition.free_symbols & symbols
        for size in tried
    )


def _rename_sizes(model: Any, names: dict[str, str]) -> None:
    for value in [*model.graph.inputs, *model.graph.outputs]:
        if value.shape is not None:
            value.shape = type(value.shape)(
                [
                    axis
                    if isinstance(axis, int) or axis.value is None
                    else re.sub(r"\w+", lambda word: names.get(word[0], word[0]), axis.value)
                    for axis in value.shape
                ]
            )


def _tidy(program: Any) -> None:
    """The exporter's optimiser would also fuse each batch norm away, so it is not shown those."""
    norms = [node for node in program.model.graph if node.op_type == "BatchNormalization"]
    program.model.opset_imports[_HIDDEN_DOMAIN] = 1
    for node in norms:
        node.domain = _HIDDEN_DOMAIN
    program.optimize()
    for node in norms:
        node.domain = ""
    program.model.opset_imports.pop(_HIDDEN_DOMAIN, None)


def _name_nodes(model: Any, module: Any) -> None:
    """A layer that is one node gives it its name. Other nodes are named by their module and operator."""
    parts = dict(module.named_modules(remove_duplicate=False))

    def scope_of(node: Any) -> str:
        scopes = ast.literal_eval(node.metadata_props.get("pkg.torch.onnx.name_scopes", "[]"))
        return str(next((scope for scope in reversed(scopes[:-1]) if scope in parts), ""))

    nodes = [(node, scope_of(node)) for node in model.graph]
    kinds: dict[str, set[str]] = {}
    for node, scope in nodes:
        kinds.setdefault(scope, set()).add(node.op_type)
    uses = Counter(value.name for value in [*model.graph.inputs, *model.graph.outputs])
    for node, scope in nodes:
        is_layer = scope and len(kinds[scope]) == 1 and next(parts[scope].children(), None) is None
        name = scope if is_layer else f"{scope}.{node.op_type.lower()}".lstrip(".")
        node.name = f"{name}_{uses[name]}" if uses[name] else name
        uses[name] += 1


def _name_outputs(model: Any) -> None:
    """The exporter names them after the operator that happens to come last."""
    graph = model.graph
    taken = {value.name for value in graph.inputs} | set(graph.initializers)
    taken |= {value.name for node in graph for value in node.outputs}
    for index, value in enumerate(graph.outputs):
        name = "output" if len(graph.outputs) == 1 else f"output_{index}"
        if name not in taken and value.producer() is not None:
            value.name = name


def export(module: Any, example: Any, dynamic_shapes: Any, path: Path) -> dict[str, Any]:
    """Writes an ONNX file, and returns the example's tensors by the names of its inputs."""
    if example is None:
        raise Error("a PyTorch module needs an example of its inputs: a tensor, a tuple or a dict")
    args, kwargs = _arguments_of(example)
    with _ready_for_export(module):
        if dynamic_shapes is None:
            program = _with_open_batch(module, args, kwargs)
        else:
            program = _traced(module, args, kwargs, dynamic_shapes)
        _tidy(program)
    _name_outputs(program.model)
    _name_nodes(program.model, module)
    program.save(path)
    given = pytree.tree_leaves(program.exported_program.example_inputs)
    named = zip(program.exported_program.graph_signature.user_inputs, given, strict=True)
    return {name: value for name, value in named if isinstance(value, torch.Tensor)}
