# Include this before project(), so that a missing LLVM stops the build at once
# and LLVM's own clang can be the compiler. Then call flagtree_add_plugin().

get_filename_component(FLAGTREE_SDK "${CMAKE_CURRENT_LIST_DIR}/.." REALPATH)

option(FLAGTREE_BUILD_OPT "Build flagtree-opt, for FileCheck tests" OFF)
option(FLAGTREE_WERROR "Treat warnings as errors" OFF)
option(FLAGTREE_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

set(FLAGTREE_LLVM "/usr/lib/llvm-22")
if(NOT "$ENV{LLVM_SYSPATH}" STREQUAL "")
  set(FLAGTREE_LLVM "$ENV{LLVM_SYSPATH}")
endif()
foreach(part bin/mlir-tblgen bin/clang++ bin/ld.lld lib/libMLIRIR.a
             lib/libLLVMSupport.a include/llvm/Config/llvm-config.h)
  if(NOT EXISTS "${FLAGTREE_LLVM}/${part}")
    message(FATAL_ERROR
      "FlagTree builds with LLVM and MLIR 22, but ${FLAGTREE_LLVM}/${part} is missing. "
      "Set LLVM_SYSPATH to an installation, or on Debian and Ubuntu run:\n"
      "  sudo apt-get install --no-install-recommends libmlir-22-dev mlir-22-tools "
      "llvm-22-dev clang-22 lld-22 libzstd-dev zlib1g-dev\n")
  endif()
endforeach()
file(STRINGS "${FLAGTREE_LLVM}/include/llvm/Config/llvm-config.h" llvm_major
     REGEX "define LLVM_VERSION_MAJOR 22$")
if(NOT llvm_major)
  message(FATAL_ERROR "${FLAGTREE_LLVM} is not LLVM 22: correct or unset LLVM_SYSPATH.")
endif()

# A cross-build takes its tools from FLAGTREE_LLVM, and its headers and archives from here.
if(NOT FLAGTREE_TARGET_LLVM)
  set(FLAGTREE_TARGET_LLVM "${FLAGTREE_LLVM}")
endif()

set(CMAKE_CXX_COMPILER "${FLAGTREE_LLVM}/bin/clang++")
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Nearly all the time is spent in LLVM's code, so ours is tuned for quick builds.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG" CACHE STRING "")

find_program(FLAGTREE_CCACHE ccache)
if(FLAGTREE_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      "${CMAKE_COMMAND}" -E env CCACHE_SLOPPINESS=pch_defines,time_macros
      "CCACHE_BASEDIR=${CMAKE_BINARY_DIR}" "${FLAGTREE_CCACHE}")
endif()

# Generates, for `target`, each output from one TableGen file. Arguments after
# `source` come in pairs: a suffix for the file's stem, and the generator.
function(flagtree_tablegen target source stem)
  cmake_path(ABSOLUTE_PATH source)
  set(pairs ${ARGN})
  set(outputs)
  while(pairs)
    list(POP_FRONT pairs suffix generator)
    set(output "${CMAKE_BINARY_DIR}/generated/${stem}${suffix}.inc")
    cmake_path(GET output PARENT_PATH folder)
    file(MAKE_DIRECTORY "${folder}")
    add_custom_command(
      OUTPUT "${output}"
      COMMAND "${FLAGTREE_LLVM}/bin/mlir-tblgen" ${generator} "${source}" --write-if-changed
              -I "${FLAGTREE_SDK}/include" -I "${FLAGTREE_LLVM}/include"
              -o "${output}" -d "${output}.d"
      DEPENDS "${source}" DEPFILE "${output}.d" VERBATIM)
    list(APPEND outputs "${output}")
  endwhile()
  string(MAKE_C_IDENTIFIER "generate_${stem}" name)
  add_custom_target(${name} DEPENDS ${outputs})
  add_dependencies(${target} ${name})
endfunction()

function(flagtree_use_precompiled_header target)
  add_dependencies(${target} FlagTreePrecompiled)
  target_compile_options(${target} PRIVATE "SHELL:-include-pch \"${FLAGTREE_PCH}\"")
  set_property(SOURCE ${ARGN} APPEND PROPERTY OBJECT_DEPENDS "${FLAGTREE_PCH}")
endfunction()

function(flagtree_add_library name)
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(${name} PUBLIC FlagTreeBase)
  flagtree_use_precompiled_header(${name} ${ARGN})
endfunction()

# flagtree_add_plugin(<python package>
#   PASSES <Passes.td>    generates "Passes.h.inc"
#   COMPILER <sources>    passes, and the definition of flagtree::registerPlugin
#   MODULE <sources>      the launcher, and PYBIND11_MODULE(_native, ...)
#   [TILE_IR])            also link the lowering to tile IR
function(flagtree_add_plugin package)
  cmake_parse_arguments(PARSE_ARGV 1 arg "TILE_IR" "PASSES" "COMPILER;MODULE")
  add_subdirectory("${FLAGTREE_SDK}" sdk)

  flagtree_add_library(PluginCompiler ${arg_COMPILER})
  flagtree_tablegen(PluginCompiler "${arg_PASSES}" Passes .h -gen-pass-decls)
  target_include_directories(PluginCompiler PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}/lib")
  target_link_libraries(PluginCompiler PUBLIC FlagTreeTTIR)
  if(arg_TILE_IR)
    target_link_libraries(PluginCompiler PUBLIC FlagTreeTileIR)
  endif()

  if(FLAGTREE_BUILD_OPT)
    add_executable(flagtree-opt "${FLAGTREE_SDK}/tools/flagtree-opt.cpp")
    target_link_libraries(flagtree-opt PRIVATE PluginCompiler)
  endif()

  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  if(CMAKE_CROSSCOMPILING AND SKBUILD_SOABI)
    set(Python_SOABI "${SKBUILD_SOABI}")
  endif()
  file(GLOB launch_path CONFIGURE_DEPENDS "${FLAGTREE_SDK}/lib/Python/*.cpp")
  Python_add_library(_native MODULE WITH_SOABI ${arg_MODULE} ${launch_path})
  target_link_libraries(_native PRIVATE PluginCompiler pybind11::headers)
  target_compile_options(_native PRIVATE -O2)
  target_link_options(_native PRIVATE
    "LINKER:--version-script=${FLAGTREE_SDK}/cmake/exports.lds" "LINKER:--wrap=arc4random")
  install(TARGETS _native LIBRARY DESTINATION ${package})
endfunction()
