cmake_minimum_required(VERSION 3.20)
project(ood_monitor)

option(FOR_PIP "Leave the Python modules, the models and the command to pip" OFF)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(std_msgs REQUIRED)
find_package(service_msgs QUIET)  # absent on Humble; loaded early for the loop below

# The ROS wheels export include paths of the machine that built them. Stock ROS has none such.
foreach(dependency builtin_interfaces service_msgs std_msgs)
  set(target ${dependency}::${dependency}__rosidl_generator_py)
  if(TARGET ${target})
    get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
    if(folders MATCHES "/opt/python/cp3")
      list(FILTER folders EXCLUDE REGEX "^/opt/python/cp3")
      set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${folders}")
    endif()
  endif()
endforeach()

file(GLOB messages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES builtin_interfaces std_msgs)

install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN "*.pyc" EXCLUDE)
install(PROGRAMS scripts/bridge scripts/gate scripts/monitor DESTINATION lib/${PROJECT_NAME})

if(NOT FOR_PIP)
  # rosidl has installed the package already, so lay our modules beside its msg/.
  # An editable pip install leaves a msg/ and libraries in the checkout, maybe of another ROS.
  # The patterns name files, because --symlink-install ignores those that name folders.
  install(DIRECTORY ${PROJECT_NAME}/ DESTINATION "${PYTHON_INSTALL_DIR}/${PROJECT_NAME}"
    PATTERN "*.pyc" EXCLUDE PATTERN "msg/*" EXCLUDE PATTERN "*.so" EXCLUDE)
  install(DIRECTORY models DESTINATION share/${PROJECT_NAME})
  install(PROGRAMS scripts/ood-monitor DESTINATION bin)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
