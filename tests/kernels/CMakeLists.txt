add_executable(kernel_test kernel_test.cpp)
target_link_libraries(kernel_test PRIVATE act_kernels)
# Static when cross-compiled, so that an emulator needs no system libraries.
if(CMAKE_CROSSCOMPILING)
  target_link_options(kernel_test PRIVATE -static)
endif()
