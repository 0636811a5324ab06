add_library(_C MODULE direct.cpp guards.cpp module.cpp)
set_target_properties(_C PROPERTIES PREFIX "" SUFFIX ${ACT_PYTHON_SUFFIX})
target_include_directories(_C SYSTEM PRIVATE ${ACT_PYTHON_INCLUDE})
target_link_libraries(_C PRIVATE torch_act act_torch torch_python)
set_target_properties(_C PROPERTIES CXX_VISIBILITY_PRESET hidden INSTALL_RPATH "$ORIGIN;$ORIGIN/../torch/lib")

install(TARGETS _C LIBRARY DESTINATION .)
file(CONFIGURE OUTPUT torch_version.txt CONTENT "${ACT_TORCH_VERSION}\n")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/torch_version.txt DESTINATION .)
