file(GLOB sources CONFIGURE_DEPENDS runtime/*.cpp programs/*.cpp)
add_library(act_kernels STATIC ${sources})
target_compile_options(act_kernels PRIVATE ${bind_own_calls})
target_link_libraries(act_kernels PUBLIC ${CMAKE_DL_LIBS})
# These have plain loops that GCC vectorizes only at -O3.
set_source_files_properties(runtime/catalog.cpp runtime/patch.cpp programs/exact.cpp
                            PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math;-fno-math-errno")

function(act_isa_definitions result isa header vector_bytes)
  set(${result} ACT_ISA=${isa} ACT_ISA_NAME="${isa}" ACT_SIMD_HEADER="kernels/simd/${header}.h"
      ACT_VECTOR_BYTES=${vector_bytes} PARENT_SCOPE)
endfunction()

# These read the functions' traits, definitions and rules, which any instruction set has.
act_isa_definitions(definitions portable portable 16)
set_source_files_properties(runtime/catalog.cpp programs/gradient.cpp PROPERTIES COMPILE_DEFINITIONS "${definitions}")

# Compiles the UNITS, or all of them, over one SIMD header.
function(act_add_isa isa header vector_bytes)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "FLAGS;UNITS")
  if(NOT arg_UNITS)
    set(arg_UNITS float32 float16 bfloat16 float64 tables reductions rows groups pooling stages32 stages64 fused)
  endif()
  list(TRANSFORM arg_UNITS REPLACE ".+" "units/\\0.cpp")
  add_library(act_${isa} OBJECT ${arg_UNITS})
  act_isa_definitions(definitions ${isa} ${header} ${vector_bytes})
  target_compile_definitions(act_${isa} PRIVATE ${definitions})
  target_compile_options(act_${isa} PRIVATE -fno-math-errno -fno-strict-aliasing -fvisibility=hidden -Wno-psabi ${arg_FLAGS})
  if(ACT_SANITIZE)
    # These checks would put every vector temporary in memory, and a unit would take many minutes to compile.
    target_compile_options(act_${isa} PRIVATE -fno-sanitize-address-use-after-scope -fno-sanitize=null,object-size,vptr)
  endif()
  target_sources(act_kernels PRIVATE $<TARGET_OBJECTS:act_${isa}>)
endfunction()

act_add_isa(portable portable 16)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mf16c)
  # On x86, GCC interleaves independent chains of instructions only when asked to.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    list(APPEND avx2 -fschedule-insns -fsched-pressure --param=sched-pressure-algorithm=2)
  endif()
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  act_add_isa(avx2 avx2 32 FLAGS ${avx2})
  act_add_isa(avx512 avx512 64 FLAGS ${avx512})
  act_add_isa(avx512_vbmi avx512 64 FLAGS ${avx512} -mavx512vbmi UNITS tables)
  act_add_isa(avx512_bf16 avx512 64 FLAGS ${avx512} -mavx512bf16 UNITS bfloat16)
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # GCC's usual scheduler interleaves the longer formulas until they spill.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    add_compile_options(--param=sched-pressure-algorithm=1)
  endif()
  act_add_isa(neon neon 16)
  set(sve256 -march=armv8.2-a+sve -msve-vector-bits=256)
  set(sve2 -march=armv8.5-a+sve2 -msve-vector-bits=128)
  include(CheckCXXSourceCompiles)
  list(JOIN sve2 " " CMAKE_REQUIRED_FLAGS)
  check_cxx_source_compiles("
    #include <arm_sve.h>
    #include <sys/prctl.h>
    using Fixed = svfloat32_t __attribute__((arm_sve_vector_bits(128)));
    int main() { return sizeof(Fixed) + PR_SVE_GET_VL; }" ACT_HAS_SVE)
  if(ACT_HAS_SVE)
    act_add_isa(sve256 sve 32 FLAGS ${sve256})
    act_add_isa(sve2 sve 16 FLAGS ${sve2})
    target_compile_definitions(act_kernels PRIVATE ACT_HAS_SVE)
  endif()
endif()
