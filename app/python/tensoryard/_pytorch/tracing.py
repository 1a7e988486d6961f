"""Runs PyTorch's exporter so that the model keeps the module's layers."""

import contextlib
import logging
import warnings
from collections.abc import Iterator
from typing import Any

import torch

from tensoryard._native import Error
from tensoryard._pytorch.names import scope_of

_HIDDEN_DOMAIN = "tensoryard.hidden"

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


@contextlib.contextmanager
def _setting(changes: list[tuple[Any, str, Any]]) -> Iterator[None]:
    before = [(part, name, getattr(part, name)) for part, name, _ in changes]
    try:
        for change in changes:
            setattr(*change)
        yield
    finally:
        for change in before:
            setattr(*change)


def in_eval_mode(module: Any) -> contextlib.AbstractContextManager[None]:
    return _setting([(part, "training", False) for part in module.modules()])


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """PyTorch logs each way of tracing that fails, and the exception has the cause."""
    disabled = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(disabled)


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


def _export(module: Any, arguments: Arguments, dynamic_shapes: Any, dropouts: list[Any]) -> Any:
    # One that works in place would be exported as random numbers, which nothing could switch off.
    switched_on = [
        (part, *change) for part in dropouts for change in (("training", True), ("inplace", False))
    ]
    args, kwargs = arguments
    try:
        with in_eval_mode(module), _setting(switched_on), _quietly():
            program = torch.onnx.export(
                module,
                args,
                kwargs=kwargs,
                dynamic_shapes=dynamic_shapes,
                dynamo=True,
                optimize=False,
                verbose=False,
            )
            _tidy(program)
    except ModuleNotFoundError as error:
        raise Error(f"PyTorch's exporter needs {error.name}; pip install onnxscript brings it") from error
    except torch.onnx.OnnxExporterError as error:
        cause = (str(error.__cause__ or "").strip() or str(error)).splitlines()[0]
        raise Error(f"PyTorch could not export {type(module).__name__}: {cause}") from error
    return program


def trace(module: Any, arguments: Arguments, dynamic_shapes: Any) -> Any:
    """Returns the exporter's ONNXProgram. Its Dropouts are on, since it would lose them otherwise."""
    parts = dict(module.named_modules(remove_duplicate=False))
    dropouts = {
        name: part for name, part in parts.items() if type(part) is torch.nn.Dropout and 0 < part.p < 1
    }
    program = _export(module, arguments, dynamic_shapes, list(dropouts.values()))
    inside = {node.op_type for node in program.model.graph.all_nodes() if scope_of(node, parts) in dropouts}
    # The engine can switch off only ONNX's own Dropout.
    return program if inside <= {"Dropout", "Constant"} else _export(module, arguments, dynamic_shapes, [])


def has_conditions_on_batch(exported: Any) -> bool:
    """Code such as `if len(x) > 4` is traced one way only, and ONNX has no place for the condition.

    This tries what the trace assumed on sizes from 2 up. Most traces assume that a size is not 1, needlessly.
    """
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
