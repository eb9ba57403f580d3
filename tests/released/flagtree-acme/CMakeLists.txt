cmake_minimum_required(VERSION 3.25)
# From the installed flagtree-core.
include(cmake/FlagTree)
project(flagtree_acme LANGUAGES CXX)

flagtree_add_plugin(flagtree_acme TILE_IR
  PASSES lib/Passes.td
  COMPILER lib/Passes.cpp
  MODULE lib/Module.cpp)
