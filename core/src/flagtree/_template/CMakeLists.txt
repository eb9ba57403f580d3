cmake_minimum_required(VERSION 3.25)
# From the installed flagtree-core.
include(cmake/FlagTree)
project(flagtree_acme LANGUAGES CXX)

file(GLOB compiler CONFIGURE_DEPENDS lib/Dialect/*.cpp lib/Passes/*.cpp)
flagtree_add_plugin(flagtree_acme TILE_IR
  PASSES lib/Passes/Passes.td
  COMPILER ${compiler}
  MODULE lib/Module.cpp)
flagtree_tablegen(PluginCompiler lib/Dialect/Chip.td Chip
  Dialect.h -gen-dialect-decls Dialect.cpp -gen-dialect-defs
  Ops.h -gen-op-decls Ops.cpp -gen-op-defs)
