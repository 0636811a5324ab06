find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)

Python_add_library(_C MODULE WITH_SOABI direct.cpp module.cpp)
target_link_libraries(_C PRIVATE torch_act act_torch torch_python)
set_target_properties(_C PROPERTIES CXX_VISIBILITY_PRESET hidden INSTALL_RPATH "$ORIGIN;$ORIGIN/../torch/lib")

install(TARGETS _C LIBRARY DESTINATION .)
