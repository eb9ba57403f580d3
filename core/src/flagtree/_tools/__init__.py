"""What the tools that wrap a command share.

A tool NAME gives the command a folder, in its environment. Each process that imports Triton then
calls `flagtree._NAME.recorder.install()`, and leaves its findings in that folder. Every tool has
its own variables, so one can wrap another. `flagtree._environment` lists them.

A recorder is imported during `import triton`, which any module of core may have begun. So it
imports the registry of plugins only inside functions.
"""

# Under another tool this starts a recorder, which must not meet our modules half imported.
import triton  # noqa: F401
