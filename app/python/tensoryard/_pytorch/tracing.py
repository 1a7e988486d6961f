"""Runs PyTorch's exporter so that the model keeps the module's layers."""

import contextlib
import logging
import warnings
from collections.abc import Iterator
from typing import Any

import torch

from tensoryard._native import Error

_HIDDEN_DOMAIN = "tensoryard.hidden"

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


@contextlib.contextmanager
def in_eval_mode(module: Any, *, has_dropout: bool = False) -> Iterator[None]:
    modes = [(part, part.training) for part in module.modules()]
    try:
        for part, _ in modes:
            part.training = has_dropout and type(part) is torch.nn.Dropout
        yield
    finally:
        for part, was_training in modes:
            part.training = was_training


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


def trace(module: Any, arguments: Arguments, dynamic_shapes: Any) -> Any:
    """Returns the exporter's ONNXProgram. Its Dropouts are on, since it would lose them otherwise."""
    args, kwargs = arguments
    try:
        with in_eval_mode(module, has_dropout=True), _quietly():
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
