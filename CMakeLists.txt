cmake_minimum_required(VERSION 3.24)
project(torch_act LANGUAGES CXX)

set(ACT_TORCH_ROOT "" CACHE PATH "libtorch, or the torch package's folder. Without it only the kernels are built.")
option(ACT_PYTHON "Build the Python module" OFF)
option(ACT_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# A fused multiply-add only where the source asks for one: the same value must give the same bits.
add_compile_options(-Wall -Wextra -ffp-contract=off $<$<BOOL:${ACT_WERROR}>:-Werror>)
include_directories(csrc)

add_subdirectory(csrc/kernels)
if(ACT_TORCH_ROOT)
  add_subdirectory(csrc/ops)
endif()
if(ACT_PYTHON)
  add_subdirectory(csrc/python)
endif()
