# find_package(Torch) would demand a CUDA toolkit from everyone whose torch is a CUDA build.
add_library(act_torch INTERFACE)
target_include_directories(act_torch SYSTEM INTERFACE ${ACT_TORCH_ROOT}/include)
target_compile_definitions(act_torch INTERFACE AT_PER_OPERATOR_HEADERS)
# Nothing reads this. It makes another torch in the same place compile everything again, however old its files are.
target_compile_definitions(act_torch INTERFACE ACT_TORCH_VERSION=${ACT_TORCH_VERSION})
target_link_directories(act_torch INTERFACE ${ACT_TORCH_ROOT}/lib)
target_link_libraries(act_torch INTERFACE torch_cpu c10)

if(ACT_QUANTIZED_TENSORS)
  target_compile_definitions(act_torch INTERFACE ACT_QUANTIZED_TENSORS)
endif()

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_library(torch_act SHARED ${sources})
# Most of a file's time goes on torch's templates, so each folder is compiled as one unit.
# A flattened function then holds most of its folder, which is too much for GCC once it is instrumented.
if(NOT ACT_SANITIZE)
  set_target_properties(torch_act PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
endif()
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
endforeach()
target_link_libraries(torch_act PRIVATE act_torch "$<LINK_LIBRARY:WHOLE_ARCHIVE,act_kernels>" ${CMAKE_DL_LIBS})
target_include_directories(torch_act PUBLIC ${PROJECT_SOURCE_DIR}/torch_act/include)
target_compile_options(torch_act PRIVATE -fno-math-errno -fno-plt ${bind_own_calls})
target_link_options(torch_act PRIVATE ${bind_own_symbols})
target_precompile_headers(torch_act PRIVATE <ATen/core/Tensor.h> <ATen/core/ivalue.h> <torch/library.h>)
set_target_properties(torch_act PROPERTIES INSTALL_RPATH ${torch_libraries})
# See tensors/parallel.h. Nothing is linked for OpenMP: the runtime that torch has loaded serves, so there is one pool.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  target_compile_options(torch_act PRIVATE -fopenmp)
elseif(EXISTS ${ACT_TORCH_ROOT}/include/torch/csrc/stable/c/shim.h)
  target_compile_options(torch_act PRIVATE -fopenmp-simd)
else()
  message(FATAL_ERROR "Before torch 2.10, torch_act needs GCC. Set CXX=g++.")
endif()

install(TARGETS torch_act LIBRARY DESTINATION ${build_folder})
