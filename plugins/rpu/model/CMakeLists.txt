# The host model, which stands in for the vendor's rhino_launch package.
cmake_minimum_required(VERSION 3.18)
project(rpu_model VERSION 1.0.0 LANGUAGES CXX)

add_library(rhino_launch SHARED
  lib/Buffer.cpp
  lib/Fiber.cpp
  lib/Launch.cpp
  lib/LoadStore.cpp
  lib/Memory.cpp
  lib/Repeat.cpp
  lib/Scalar.cpp
  lib/Thread.cpp
  lib/Valu.cpp
  lib/Vmat.cpp
  lib/Vsfu.cpp
  lib/Warp.cpp)
add_library(rhino_launch::rhino_launch ALIAS rhino_launch)
target_compile_features(rhino_launch PUBLIC cxx_std_17)
# Fused multiply-adds would make results depend on the host.
target_compile_options(rhino_launch PRIVATE
  -Wall -Wextra -ffp-contract=off -fno-semantic-interposition)
target_include_directories(rhino_launch PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:include>)
target_link_libraries(rhino_launch PRIVATE ${CMAKE_DL_LIBS})

# Programs link the driver's libraries by these names. The model needs neither.
add_library(Hxil INTERFACE)
add_library(rpu_api INTERFACE)

install(TARGETS rhino_launch EXPORT targets DESTINATION lib)
install(EXPORT targets NAMESPACE rhino_launch:: DESTINATION lib/cmake/rhino_launch)
install(FILES rhino_launchConfig.cmake DESTINATION lib/cmake/rhino_launch)
install(DIRECTORY include/ DESTINATION include)
