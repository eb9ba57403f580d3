"""Configures lit for the FileCheck tests. `nox` passes the paths."""

import os

import lit.formats

config, parameters = globals()["config"], globals()["lit_config"].params
config.name = "flagtree"
config.suffixes = [".mlir"]
config.test_format = lit.formats.ShTest()
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(parameters["build"], "lit")
config.environment["PATH"] = os.pathsep.join([parameters["build"], parameters["llvm"], os.defpath])
# LLVM's own libraries are not instrumented, and would trip over what its headers poison.
config.environment["ASAN_OPTIONS"] = "allow_user_poisoning=0"
