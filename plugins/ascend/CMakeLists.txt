cmake_minimum_required(VERSION 3.25)
# `sdk` links to core/sdk in a checkout, and is a copy of it in an sdist.
include(sdk/cmake/FlagTree.cmake)
project(flagtree_ascend LANGUAGES CXX)

file(GLOB compiler CONFIGURE_DEPENDS lib/Dialect/*.cpp lib/Emit/*.cpp lib/Passes/*.cpp)
file(GLOB runtime CONFIGURE_DEPENDS lib/Runtime/*.cpp)
flagtree_add_plugin(flagtree_ascend TILE_IR
  PASSES lib/Passes/Passes.td
  COMPILER ${compiler}
  MODULE lib/Module.cpp ${runtime})
flagtree_tablegen(PluginCompiler lib/Dialect/Vendor.td Vendor
  Ops.h -gen-op-decls Ops.cpp -gen-op-defs)
