foreach(program kernel_test sweep)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE act_kernels)
endforeach()
target_sources(kernel_test PRIVATE float64_test.cpp images_test.cpp programs_test.cpp rows_test.cpp)
add_executable(guest_init guest_init.cpp)

if(ACT_FUZZ)
  add_executable(fuzz_parser fuzz_parser.cpp)
  target_compile_options(act_kernels PRIVATE -fsanitize=fuzzer-no-link)
  target_link_libraries(fuzz_parser PRIVATE act_kernels -fsanitize=fuzzer)
endif()

# Static, so that an emulator needs no system libraries. The sanitizers cannot be.
if(NOT ACT_SANITIZE)
  target_link_options(kernel_test PRIVATE -static)
  target_link_options(guest_init PRIVATE -static)
endif()

if(TARGET act_avx2)
  add_library(emulated_avx512 OBJECT ${PROJECT_SOURCE_DIR}/csrc/kernels/units/float32.cpp)
  target_compile_definitions(emulated_avx512 PRIVATE ACT_ISA=emulated_avx512 ACT_ISA_NAME="avx512" ACT_VECTOR_BYTES=32
                                                     ACT_SIMD_HEADER="emulated_avx512.h")
  target_compile_options(emulated_avx512 PRIVATE $<TARGET_PROPERTY:act_avx2,COMPILE_OPTIONS>)
  target_include_directories(emulated_avx512 PRIVATE .)
  target_link_libraries(kernel_test PRIVATE emulated_avx512)
  target_link_libraries(sweep PRIVATE emulated_avx512)
endif()
