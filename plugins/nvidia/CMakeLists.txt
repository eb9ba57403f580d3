cmake_minimum_required(VERSION 3.25)
# `sdk` links to core/sdk in a checkout, and is a copy of it in an sdist.
include(sdk/cmake/FlagTree.cmake)
project(flagtree_nvidia LANGUAGES CXX)

file(GLOB compiler CONFIGURE_DEPENDS
  lib/Analysis/*.cpp lib/Dialect/*.cpp lib/Passes/*.cpp lib/Plan/*.cpp lib/Schedule/*.cpp)
file(GLOB runtime CONFIGURE_DEPENDS lib/Runtime/*.cpp)
flagtree_add_plugin(flagtree_nvidia
  PASSES lib/Passes/Passes.td
  COMPILER ${compiler}
  MODULE lib/Module.cpp ${runtime})
flagtree_tablegen(PluginCompiler lib/Dialect/TTGIR.td TTGIR
  Dialect.h -gen-dialect-decls Dialect.cpp -gen-dialect-defs
  Types.h -gen-typedef-decls Types.cpp -gen-typedef-defs
  Attrs.h -gen-attrdef-decls Attrs.cpp -gen-attrdef-defs)

if(FLAGTREE_BUILD_OPT)
  add_executable(flagtree-ttgir-opt tests/support/flagtree-ttgir-opt.cpp)
  target_link_libraries(flagtree-ttgir-opt PRIVATE PluginCompiler)
endif()
