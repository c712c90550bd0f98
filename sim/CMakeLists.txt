# Only headers are used, and not every package of those has Boost's files for CMake.
find_path(BOOST_INCLUDE_DIR boost/version.hpp HINTS ${BOOST_ROOT} PATH_SUFFIXES include REQUIRED)
add_library(Boost::headers INTERFACE IMPORTED GLOBAL)
target_include_directories(Boost::headers INTERFACE ${BOOST_INCLUDE_DIR})
find_package(CLI11 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

ibtwin_headers(ibtwin_library_headers)

# ibtwin_layer(NAME [USES LAYER...] [LIBRARIES ...])
# Makes this folder a library. The build fails if one of its files includes a header from a layer
# that it does not use, directly or through another.
function(ibtwin_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LIBRARIES")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS *.cpp *.hpp)
  set(sources ${files})
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(ibtwin_${name} STATIC ${sources})
  target_include_directories(ibtwin_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  ibtwin_precompile(ibtwin_${name} ibtwin_library_headers)

  set(folders sim/${name})
  foreach(used ${layer_USES})
    target_link_libraries(ibtwin_${name} PUBLIC ibtwin_${used})
    get_target_property(inherited ibtwin_${used} IBTWIN_FOLDERS)
    list(APPEND folders ${inherited})
  endforeach()
  list(REMOVE_DUPLICATES folders)
  set_target_properties(ibtwin_${name} PROPERTIES IBTWIN_FOLDERS "${folders}")
  target_link_libraries(ibtwin_${name} PUBLIC ibtwin_sanitizers Boost::headers ${layer_LIBRARIES})

  set(check ${PROJECT_SOURCE_DIR}/sim/check_includes.cmake)
  add_custom_command(OUTPUT includes.checked DEPENDS ${files} ${check} VERBATIM
    COMMENT "Checking what sim/${name} includes"
    COMMAND ${CMAKE_COMMAND} "-DALLOWED=${folders}" "-DFILES=${files}" -P ${check}
    COMMAND ${CMAKE_COMMAND} -E touch includes.checked)
  # As a source of the library, the check would wait until the layers below had been compiled.
  add_custom_target(ibtwin_${name}_includes DEPENDS includes.checked)
  add_dependencies(ibtwin_${name} ibtwin_${name}_includes)
endfunction()

foreach(layer wire topology fabric firmware host manager inspect arguments faults simulation os
              transport control twin explore what_if cli)
  add_subdirectory(${layer})
endforeach()
# A MAD's way, and a file's, is many small functions in these five, so they are optimised as one.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND IBTWIN_LTO AND NOT IBTWIN_SANITIZE)
  set_target_properties(ibtwin_wire ibtwin_topology ibtwin_fabric ibtwin_firmware ibtwin_host
                        PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
  # By default GCC's allowance for inlining runs out before it reaches the readers' smallest steps.
  foreach(layer wire topology fabric)
    target_compile_options(ibtwin_${layer} PRIVATE --param=inline-unit-growth=150)
  endforeach()
  # GCC 12 can fail with an internal error when it divides them up for a shared library.
  target_link_options(ibtwin_wire INTERFACE -flto-partition=none)
endif()
if(NOT SKBUILD)
  add_subdirectory(scenario)
endif()

# ibtwin_compile_with(LAYER OTHER...): the others' sources become part of that layer's unit.
function(ibtwin_compile_with layer)
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  # GCC then spends less time on collecting its garbage.
  target_compile_options(ibtwin_${layer} PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=1000000>)
  foreach(other ${ARGN})
    get_target_property(sources ibtwin_${other} SOURCES)
    target_sources(ibtwin_${layer} PRIVATE ${sources})
    target_compile_definitions(ibtwin_${layer} PRIVATE $<TARGET_PROPERTY:ibtwin_${other},COMPILE_DEFINITIONS>)
    target_include_directories(ibtwin_${layer} PRIVATE $<TARGET_PROPERTY:ibtwin_${other},INCLUDE_DIRECTORIES>)
    set_target_properties(ibtwin_${other} PROPERTIES SOURCES ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
  endforeach()
endfunction()

# Each unit instantiates the same templates of the libraries again. So fewer units take less time,
# unless that leaves cores idle. Each of these two needs 3 GiB.
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
cmake_host_system_information(RESULT memory_mib QUERY TOTAL_PHYSICAL_MEMORY)
if(IBTWIN_QUICK AND cores LESS 3 AND memory_mib GREATER 7000)
  ibtwin_compile_with(inspect wire topology fabric firmware host manager)
  ibtwin_compile_with(twin arguments faults simulation transport control explore what_if cli)
endif()
