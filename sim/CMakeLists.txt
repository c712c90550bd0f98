find_package(Boost 1.74 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

# Makes this folder a library whose headers are "ibtwin/NAME/...". Each has an include root of
# its own, so a layer can include only the layers that it links.
function(ibtwin_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  set(root ${CMAKE_CURRENT_BINARY_DIR}/include)
  file(MAKE_DIRECTORY ${root}/ibtwin)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/ibtwin/${name} SYMBOLIC)
  add_library(ibtwin_${name} STATIC ${sources})
  target_include_directories(ibtwin_${name} PUBLIC ${root})
  target_link_libraries(ibtwin_${name} PUBLIC ibtwin_sanitizers ${ARGN})
endfunction()

foreach(layer wire topology fabric firmware host manager inspect server cli)
  add_subdirectory(${layer})
endforeach()
# A MAD's way, and a file's, is many small functions in these five, so they are optimised as one.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT IBTWIN_SANITIZE)
  set_target_properties(ibtwin_wire ibtwin_topology ibtwin_fabric ibtwin_firmware ibtwin_host
                        PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
endif()
if(NOT SKBUILD)
  add_subdirectory(scenario)
endif()
