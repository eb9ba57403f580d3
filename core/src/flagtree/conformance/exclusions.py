import re

import pytest
from triton.runtime.errors import OutOfResources

from flagtree import CompileError, _registry, _selection


def get_active_plugin():
    """None for a stock backend."""
    return _registry.working().get(_selection.choose().backend)


def get_missing_dtypes():
    plugin = get_active_plugin()
    return plugin.missing_dtypes if plugin else ()


def exclude(items, exclusions, get_name=lambda item: item.name):
    """Marks pytest's `items`, so that an excluded test that passes counts as a failure."""
    for exclusion in exclusions:
        error = None
        if exclusion.refusal:
            refusals = CompileError, OutOfResources
            error = pytest.RaisesExc(refusals, match=re.escape(exclusion.refusal))
        failing = pytest.mark.xfail(
            reason=exclusion.reason, strict=not exclusion.may_pass, raises=error
        )
        for item in items:
            if exclusion.matches(get_name(item)):
                item.add_marker(failing if exclusion.run else pytest.mark.skip(exclusion.reason))
