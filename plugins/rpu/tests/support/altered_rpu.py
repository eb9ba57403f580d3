"""A pytest plugin that makes the RPU disagree with its list of refusals in three ways."""

from flagtree import CompileError
from flagtree.plugin import Exclusion
from flagtree_rpu import conformance
from flagtree_rpu.compiler import RpuBackend

_add_stages = RpuBackend.add_stages


def add_stages(self, stages, *arguments):
    _add_stages(self, stages, *arguments)
    make_ttir = stages["ttir"]

    def refuse(source, metadata):
        ttir = make_ttir(source, metadata)
        # The list has no gather, and has the histogram with another message.
        for operation in "tt.gather", "tt.histogram":
            if operation in str(ttir):
                raise CompileError(f"'{operation}' is not supported on the RPU")
        return ttir

    stages["ttir"] = refuse


RpuBackend.add_stages = add_stages
conformance.EXCLUSIONS.append(Exclusion("test_nan_propagation", "it passes", refusal="RPU"))
