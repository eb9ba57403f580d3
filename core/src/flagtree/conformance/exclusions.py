import pytest


def exclude(items, exclusions, get_name=lambda item: item.name):
    """Marks pytest's `items`, so that an excluded test that passes counts as a failure."""
    for exclusion in exclusions:
        failing = pytest.mark.xfail(reason=exclusion.reason, strict=True)
        for item in items:
            if exclusion.matches(get_name(item)):
                item.add_marker(failing if exclusion.run else pytest.mark.skip(exclusion.reason))
