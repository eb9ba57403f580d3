# Builds alone, with the SDK's prefix in CMAKE_PREFIX_PATH, or through add_subdirectory.
cmake_minimum_required(VERSION 3.18)
project(launch_kernel_runner LANGUAGES CXX)

if(NOT TARGET rhino_launch::rhino_launch)
  find_package(rhino_launch CONFIG REQUIRED)
endif()

add_executable(launch_kernel_runner
  src/CommandLine.cpp
  src/Device.cpp
  src/Files.cpp
  src/main.cpp)
target_compile_features(launch_kernel_runner PRIVATE cxx_std_17)
target_compile_options(launch_kernel_runner PRIVATE -Wall -Wextra)
# Hxil and rpu_api are the driver's libraries, which rhino_launch calls.
target_link_libraries(launch_kernel_runner PRIVATE
  rhino_launch::rhino_launch Hxil rpu_api pthread)
# sudo drops LD_LIBRARY_PATH, so the installed program must find the SDK itself.
set_target_properties(launch_kernel_runner PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS launch_kernel_runner)
