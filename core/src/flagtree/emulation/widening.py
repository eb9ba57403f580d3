"""Runs some of torch's operations in a wider type, to come closer to what a device does."""

from __future__ import annotations

from typing import Any

import torch

#: The CPU's kernels for these round on the way or add in a long chain, where a device's do neither.
_WIDENED = "_log_softmax", "_log_softmax_backward_data", "nll_loss_forward"
#: In 16 bits, these are very slow on most processors.
_PRODUCTS = "addmm", "baddbmm", "bmm", "mm"


def compute(operation: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    if operation._opname not in (*_WIDENED, *_PRODUCTS) or operation.namespace != "aten":
        return operation(*arguments, **keywords)
    narrow = arguments[0].dtype
    is_half = narrow in (torch.float16, torch.bfloat16)
    is_widened = is_half or operation._opname in _WIDENED
    floats = {
        each.dtype for each in arguments if torch.is_tensor(each) and each.is_floating_point()
    }
    if (
        not is_widened
        or floats != {narrow}
        or operation._overloadname not in ("default", "out", "output")
    ):
        return operation(*arguments, **keywords)
    wide = torch.float32 if is_half else torch.float64

    def widen(value: Any) -> Any:
        if value is narrow:
            return wide
        return value.to(wide) if getattr(value, "dtype", None) is narrow else value

    names = [each.name for each in operation._schema.arguments if each.is_out]
    inputs = {name: value for name, value in keywords.items() if name not in names}
    functional = getattr(torch.ops.aten, operation._opname).default
    # The last argument of `_log_softmax` asks for fp32, which the CPU refuses.
    if operation._opname == "_log_softmax" and arguments[2]:
        arguments, narrow = [arguments[0].float(), arguments[1], False], torch.float32
    results = functional(*map(widen, arguments), **inputs)
    rounded = [each.to(narrow) for each in (results if isinstance(results, tuple) else [results])]
    for index, name in enumerate(names):
        rounded[index] = keywords[name].resize_(rounded[index].shape).copy_(rounded[index])
    return tuple(rounded) if isinstance(results, tuple) else rounded[0]
