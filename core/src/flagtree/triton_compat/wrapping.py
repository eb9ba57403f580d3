"""Wraps methods of Triton's classes."""

from collections.abc import Callable
from functools import wraps
from typing import Any


def wrap(owner: type, name: str, new: Callable[..., Any]) -> None:
    """Replaces a method with a function that gets the old one as its first argument."""
    stock = getattr(owner, name)
    setattr(owner, name, wraps(stock)(lambda *given, **named: new(stock, *given, **named)))
