cmake_minimum_required(VERSION 3.25)
# `sdk` links to core/sdk in a checkout, and is a copy of it in an sdist.
include(sdk/cmake/FlagTree.cmake)
project(flagtree_nvidia LANGUAGES CXX)

file(GLOB compiler CONFIGURE_DEPENDS lib/Analysis/*.cpp lib/Passes/*.cpp lib/Plan/*.cpp)
file(GLOB runtime CONFIGURE_DEPENDS lib/Runtime/*.cpp)
flagtree_add_plugin(flagtree_nvidia
  PASSES lib/Passes/Passes.td
  COMPILER ${compiler}
  MODULE lib/Module.cpp ${runtime})
