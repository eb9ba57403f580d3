"""The exceptions. Tracebacks and pickles name them as programs do, as members of `flagtree`."""


class BackendError(RuntimeError):
    """The backend or target that was asked for cannot be used."""

    __module__ = "flagtree"


class BundleError(RuntimeError):
    """A bundle cannot be used, or lacks a kernel where that is to be an error."""

    __module__ = "flagtree"


class CompileError(RuntimeError):
    """A backend refused a kernel. The message starts with the kernel's file and line."""

    __module__ = "flagtree"


class LaunchError(RuntimeError):
    """A kernel failed while it ran."""

    __module__ = "flagtree"
