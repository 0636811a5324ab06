add_library(_C MODULE direct.cpp enable.cpp formula.cpp guards.cpp module.cpp modules.cpp stats.cpp)
set_target_properties(_C PROPERTIES PREFIX "" SUFFIX ${ACT_PYTHON_SUFFIX})
set_target_properties(_C PROPERTIES UNITY_BUILD ON UNITY_BUILD_RELOCATABLE ON)
target_include_directories(_C SYSTEM PRIVATE ${ACT_PYTHON_INCLUDE})
target_link_libraries(_C PRIVATE torch_act act_torch torch_python)
target_link_options(_C PRIVATE ${find_python_at_import})
set_target_properties(_C PROPERTIES CXX_VISIBILITY_PRESET hidden INSTALL_RPATH "${own_folder};${torch_libraries}")

install(TARGETS _C LIBRARY DESTINATION ${build_folder})
