cmake_minimum_required(VERSION 3.25)
# `sdk` and `launch_runner` are links in a checkout, and copies in an sdist.
include(sdk/cmake/FlagTree.cmake)
project(flagtree_rpu LANGUAGES CXX)

option(RPU_BUILD_LAUNCH_RUNNER "Build launch_kernel_runner against the vendor's SDK" OFF)

file(GLOB compiler CONFIGURE_DEPENDS lib/Dialect/*.cpp lib/Emit/*.cpp lib/Passes/*.cpp)
flagtree_add_plugin(flagtree_rpu TILE_IR
  PASSES lib/Passes/Passes.td
  COMPILER ${compiler}
  MODULE lib/Module.cpp)
flagtree_tablegen(PluginCompiler lib/Dialect/Layer0.td Layer0
  Dialect.h -gen-dialect-decls Dialect.cpp -gen-dialect-defs
  Enums.h -gen-enum-decls Enums.cpp -gen-enum-defs
  Ops.h -gen-op-decls Ops.cpp -gen-op-defs)

# The simulation builds these with the compiler of the machine that it runs on.
install(DIRECTORY model/include model/lib DESTINATION flagtree_rpu/sources)
install(FILES model/entry.cpp DESTINATION flagtree_rpu/sources)
install(DIRECTORY launch_runner/src/ DESTINATION flagtree_rpu/sources/runner)

if(RPU_BUILD_LAUNCH_RUNNER)
  # Beside the module, where the launcher looks for it.
  set(CMAKE_INSTALL_BINDIR flagtree_rpu)
  add_subdirectory(launch_runner)
endif()
