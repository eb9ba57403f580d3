# Added by flagtree_add_plugin(), in cmake/FlagTree.cmake.

# LLVM's CMake targets would link its shared library. lld takes from these
# archives only what is used, in any order.
file(GLOB llvm_archives
  "${FLAGTREE_TARGET_LLVM}/lib/libMLIR*.a" "${FLAGTREE_TARGET_LLVM}/lib/libLLVM*.a")

add_library(FlagTreeOptions INTERFACE)
target_include_directories(FlagTreeOptions INTERFACE include)
target_include_directories(FlagTreeOptions SYSTEM INTERFACE
  "${CMAKE_BINARY_DIR}/generated" "${FLAGTREE_TARGET_LLVM}/include")
target_compile_options(FlagTreeOptions INTERFACE
  -Wall -Wextra -Wno-unused-parameter -ffunction-sections -fdata-sections
  "SHELL:-Xclang -fno-pch-timestamp" $<$<BOOL:${FLAGTREE_WERROR}>:-Werror>)
target_link_libraries(FlagTreeOptions INTERFACE ${llvm_archives} -l:libzstd.a z ${CMAKE_DL_LIBS})
target_link_options(FlagTreeOptions INTERFACE
  "--ld-path=${FLAGTREE_LLVM}/bin/ld.lld" -static-libstdc++
  "LINKER:--gc-sections" "LINKER:--as-needed")
if(FLAGTREE_SANITIZE)
  set(sanitize -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
  target_compile_options(FlagTreeOptions INTERFACE ${sanitize} -UNDEBUG -gline-tables-only)
  target_link_options(FlagTreeOptions INTERFACE ${sanitize})
endif()

# CMake's own precompiled header names files of the build folder, so that ccache could share
# neither it nor any object between plugins.
add_library(FlagTreePrecompiled OBJECT lib/Precompiled.h)
set_source_files_properties(lib/Precompiled.h PROPERTIES LANGUAGE CXX)
target_compile_options(FlagTreePrecompiled PRIVATE -xc++-header -fpch-instantiate-templates)
target_link_libraries(FlagTreePrecompiled PRIVATE FlagTreeOptions)
set(FLAGTREE_PCH "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/FlagTreePrecompiled.dir/lib/Precompiled.h.o"
    CACHE INTERNAL "")
# An upgraded system header keeps an old date, so only clang notices that this is stale.
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -cc1 -verify-pch -x c++ "${FLAGTREE_PCH}"
                OUTPUT_QUIET ERROR_VARIABLE complaint)
if(complaint MATCHES "has been modified")
  file(REMOVE "${FLAGTREE_PCH}")
endif()

file(GLOB sources CONFIGURE_DEPENDS lib/Support/*.cpp)
add_library(FlagTreeBase STATIC ${sources})
target_link_libraries(FlagTreeBase PUBLIC FlagTreeOptions)
flagtree_use_precompiled_header(FlagTreeBase ${sources})

set(dialect_files
  Dialect.h -gen-dialect-decls Dialect.cpp -gen-dialect-defs
  Ops.h -gen-op-decls Ops.cpp -gen-op-defs)

file(GLOB sources CONFIGURE_DEPENDS lib/Dialect/TT/*.cpp lib/Analysis/*.cpp lib/Offsets/*.cpp)
flagtree_add_library(FlagTreeTTIR ${sources})
flagtree_tablegen(FlagTreeTTIR include/flagtree/Dialect/TT/TT.td flagtree/Dialect/TT/TT
  ${dialect_files}
  Types.h -gen-typedef-decls Types.cpp -gen-typedef-defs
  Attrs.h -gen-attrdef-decls Attrs.cpp -gen-attrdef-defs
  Enums.h -gen-enum-decls Enums.cpp -gen-enum-defs)
flagtree_tablegen(FlagTreeTTIR include/flagtree/Offsets/Passes.td flagtree/Offsets/Passes
  .h -gen-pass-decls)

file(GLOB sources CONFIGURE_DEPENDS
  lib/Dialect/Tile/*.cpp lib/Lowering/*.cpp lib/Math/*.cpp lib/SubTiles/*.cpp lib/Transforms/*.cpp)
flagtree_add_library(FlagTreeTileIR ${sources})
flagtree_tablegen(FlagTreeTileIR include/flagtree/Dialect/Tile/Tile.td flagtree/Dialect/Tile/Tile
  ${dialect_files})
flagtree_tablegen(FlagTreeTileIR include/flagtree/Lowering/Passes.td flagtree/Lowering/Passes
  .h -gen-pass-decls)
flagtree_tablegen(FlagTreeTileIR include/flagtree/Transforms/Passes.td flagtree/Transforms/Passes
  .h -gen-pass-decls)
target_link_libraries(FlagTreeTileIR PUBLIC FlagTreeTTIR)
