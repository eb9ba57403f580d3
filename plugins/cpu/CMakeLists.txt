cmake_minimum_required(VERSION 3.25)
# `sdk` links to core/sdk in a checkout, and is a copy of it in an sdist.
include(sdk/cmake/FlagTree.cmake)
project(flagtree_cpu LANGUAGES CXX)

file(GLOB compiler CONFIGURE_DEPENDS lib/Passes/*.cpp lib/Emit/*.cpp lib/Support/*.cpp)
flagtree_add_plugin(flagtree_cpu TILE_IR
  PASSES lib/Passes/Passes.td
  COMPILER ${compiler}
  MODULE lib/Module.cpp lib/Codegen.cpp lib/SanitizerModule.cpp)

# What kernels call while they run. The compiler asks it which functions exist.
file(GLOB runtime CONFIGURE_DEPENDS lib/Runtime/*.cpp lib/Sanitizer/*.cpp
  lib/Dots/${CMAKE_SYSTEM_PROCESSOR}/*.cpp)
# A kernel calls a dot only where the processor has its instructions.
foreach(entry
    "x86_64/Amx -march=x86-64-v4 -mamx-tile -mamx-bf16 -mamx-fp16 -mamx-int8"
    "x86_64/Avx2 -march=x86-64-v3"
    "x86_64/Avx512 -march=x86-64-v4"
    "x86_64/Avx512Bf16 -march=x86-64-v4 -mavx512bf16"
    "x86_64/Avx512Vnni -march=x86-64-v4 -mavx512vnni"
    "x86_64/AvxVnni -march=x86-64-v3 -mavxvnni"
    "aarch64/Neon -march=armv8.2-a+bf16+i8mm")
  separate_arguments(entry)
  list(POP_FRONT entry name)
  if(entry MATCHES "v4")
    list(APPEND entry -mprefer-vector-width=512)
  endif()
  set_property(SOURCE lib/Dots/${name}.cpp PROPERTY COMPILE_OPTIONS ${entry})
endforeach()
add_library(Runtime STATIC ${runtime})
target_include_directories(Runtime PRIVATE lib)
target_compile_options(Runtime PRIVATE -O3)
target_link_libraries(Runtime PRIVATE FlagTreeBase)
target_link_libraries(PluginCompiler PUBLIC Runtime)

# `flagtree bundle export` copies this beside the kernels. A wheel cannot hold a link to it.
add_library(Exported SHARED lib/Exported.cpp)
set_target_properties(Exported PROPERTIES OUTPUT_NAME flagtree_cpu SUFFIX .so.1)
target_include_directories(Exported PRIVATE lib)
target_link_libraries(Exported PRIVATE Runtime FlagTreeBase)
target_link_options(Exported PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/lib/Exported.lds"
  "LINKER:--no-undefined" "LINKER:--wrap=arc4random")
install(TARGETS Exported LIBRARY DESTINATION flagtree_cpu)
