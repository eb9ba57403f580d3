"""Follows the scalar code of a kernel's HIVM on each core of one block, and lists its copies and
waits. No tile is computed, and no time is measured.
"""

from hivm.launches import Launch, record
from hivm.ordering import find_faults
from hivm.views import DependsOnData, View
from hivm.walk import Copy, Flag, Wait

__all__ = ["Copy", "DependsOnData", "Flag", "Launch", "View", "Wait", "find_faults", "record"]
