cmake_minimum_required(VERSION 3.16)
project(dronerl)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces})

# Each message's generated file parses the same headers again, which is most of the build. Only Jazzy's generators are
# known to give files that can be joined.
if(rosidl_default_generators_VERSION VERSION_GREATER_EQUAL 1.6 AND rosidl_default_generators_VERSION VERSION_LESS 1.7)
  foreach(library generator_py typesupport_c typesupport_cpp typesupport_fastrtps_c typesupport_fastrtps_cpp)
    if(TARGET ${PROJECT_NAME}__rosidl_${library})
      set_target_properties(${PROJECT_NAME}__rosidl_${library} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    endif()
  endforeach()
  target_precompile_headers(${PROJECT_NAME}__rosidl_typesupport_introspection_cpp
    PRIVATE <algorithm> <array> <memory> <stdexcept> <string> <vector>)
endif()

install(DIRECTORY dronerl_core dronerl_learn dronerl_nodes dronerl_sim dronerl_tools
  DESTINATION "${PYTHON_INSTALL_DIR}" PATTERN __pycache__ EXCLUDE PATTERN "*.pyc" EXCLUDE PATTERN "*.nb?" EXCLUDE)
install(DIRECTORY launch models params rviz DESTINATION share/${PROJECT_NAME} PATTERN "*.pyc" EXCLUDE)

# Unlike console scripts, these run on the python3 of the moment, so an environment that holds ONNX Runtime is honoured.
function(install_executable name module destination)
  configure_file(scripts/executable.py.in "executables/${name}" @ONLY)
  install(PROGRAMS "${PROJECT_BINARY_DIR}/executables/${name}" DESTINATION "${destination}")
endfunction()

install_executable(dronerl dronerl_tools.cli bin)
file(GLOB nodes CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/dronerl_nodes/nodes" dronerl_nodes/nodes/[a-z]*.py)
foreach(node ${nodes})
  string(REPLACE .py "" name "${node}")
  install_executable(${name} dronerl_nodes.nodes.${name} lib/${PROJECT_NAME})
endforeach()

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(tests test WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" TIMEOUT 1800)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
