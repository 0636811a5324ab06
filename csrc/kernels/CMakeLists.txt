add_library(act_kernels STATIC evaluate.cpp isa.cpp)
target_compile_options(act_kernels PRIVATE -fno-semantic-interposition)

# Compiles `source` over the SIMD header of one instruction set.
function(act_add_unit source isa header vector_bytes)
  get_filename_component(stem ${source} NAME_WE)
  set(unit act_${stem}_${isa})
  add_library(${unit} OBJECT ${source})
  set_target_properties(${unit} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_compile_definitions(
    ${unit} PRIVATE ACT_ISA=${isa} ACT_SIMD_HEADER="kernels/simd/${header}.h" ACT_VECTOR_BYTES=${vector_bytes})
  target_compile_options(${unit} PRIVATE -fno-math-errno ${ARGN})
  target_sources(act_kernels PRIVATE $<TARGET_OBJECTS:${unit}>)
endfunction()

act_add_unit(catalog.cpp portable portable 16)
set_target_properties(act_catalog_portable PROPERTIES CXX_VISIBILITY_PRESET default)
act_add_unit(unit.cpp portable portable 16)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mf16c)
  # On x86, GCC interleaves independent chains of instructions only when asked to.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    list(APPEND avx2 -fschedule-insns -fsched-pressure)
  endif()
  set(avx512 ${avx2} -Wno-psabi -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  act_add_unit(unit.cpp avx2 avx2 32 ${avx2})
  act_add_unit(unit.cpp avx512 avx512 64 ${avx512})
endif()
