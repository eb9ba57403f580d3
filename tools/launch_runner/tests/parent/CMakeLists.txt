# A project that includes the runner, with the model standing for a release SDK.
cmake_minimum_required(VERSION 3.18)
project(parent LANGUAGES CXX)

add_compile_definitions(RHINO_LAUNCH_HAS_DEV_PROGRAM_API=0)
add_subdirectory(../../../../plugins/rpu/model model)
add_subdirectory(../.. runner)
