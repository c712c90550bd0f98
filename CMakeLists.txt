cmake_minimum_required(VERSION 3.22)
project(ibtwin VERSION 0.1.0 LANGUAGES C CXX)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  message(FATAL_ERROR "ibtwin needs 64-bit Linux")
endif()
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

option(BUILD_TESTING "Build the tests and examples" ON)
option(IBTWIN_UNIT_TESTS "Build the GoogleTest programs and fuzz targets too" ON)
option(IBTWIN_PYTHON "Build the Python module" ${BUILD_TESTING})
option(IBTWIN_WERROR "Treat warnings as errors" OFF)
option(IBTWIN_QUICK "Optimise less, so that the build is ready sooner" OFF)
include(CMakeDependentOption)
cmake_dependent_option(IBTWIN_LTO "With GCC, optimise the layers on a MAD's way as one" ON
                       "NOT IBTWIN_QUICK" OFF)
option(IBTWIN_FMT_HEADER_ONLY "Compile fmt in, so that its shared library is not needed" OFF)
option(IBTWIN_PRECOMPILE "Precompile the headers of libraries that most files use" OFF)
set(IBTWIN_SANITIZE "" CACHE STRING "Sanitizers for all but the shim, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Designated initialisers leave fields to their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
# GCC 12 sees overlaps that are not there in plain std::string concatenation (GCC bug 105329).
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict>)
# Nobody replaces our own functions, and position-independent code inlines none without this.
add_compile_options(-fno-semantic-interposition)
# GCC would copy a MAD with `rep movs`, which takes longer to start than memcpy does to finish.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-mstringop-strategy=libcall>)
endif()
if(IBTWIN_QUICK)
  # The last one leaves the checking of format strings to the other builds.
  add_compile_options(-Og -w -pipe -fvisibility-inlines-hidden -DFMT_CONSTEVAL=)
endif()
if(IBTWIN_WERROR)
  add_compile_options(-Werror)
  add_link_options(-Werror) # The layers that are optimised as one get their warnings then.
endif()

add_library(ibtwin_sanitizers INTERFACE)
if(IBTWIN_SANITIZE)
  target_compile_options(ibtwin_sanitizers INTERFACE -fsanitize=${IBTWIN_SANITIZE}
                         -fno-sanitize-recover=all -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  target_link_options(ibtwin_sanitizers INTERFACE -fsanitize=${IBTWIN_SANITIZE})
endif()

# ibtwin_precompile(TARGET OWNER): TARGET uses the precompiled headers of OWNER.
function(ibtwin_precompile target owner)
  if(IBTWIN_PRECOMPILE)
    target_precompile_headers(${target} REUSE_FROM ${owner})
    target_compile_options(${target} PRIVATE -fPIC) # A program's -fPIE would not match them.
  endif()
endfunction()

# ibtwin_headers(OWNER HEADER...)
function(ibtwin_headers owner)
  file(CONFIGURE OUTPUT ${owner}.cpp CONTENT "")
  add_library(${owner} OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${owner}.cpp)
  set_target_properties(${owner} PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(${owner} PRIVATE ibtwin_sanitizers ibtwin_fmt nlohmann_json::nlohmann_json)
  target_precompile_headers(${owner} PRIVATE <algorithm> <chrono> <deque> <filesystem> <fstream>
    <functional> <map> <memory> <optional> <random> <ranges> <set> <span> <sstream> <thread>
    <unordered_map> <variant> <vector> <fmt/format.h> <nlohmann/json.hpp> ${ARGN})
endfunction()

find_package(fmt REQUIRED)
add_library(ibtwin_fmt INTERFACE)
target_link_libraries(ibtwin_fmt INTERFACE $<IF:$<BOOL:${IBTWIN_FMT_HEADER_ONLY}>,fmt::fmt-header-only,fmt::fmt>)
find_package(nlohmann_json 3.11 REQUIRED)

# The command finds the shim from its own place, in the build tree as after installing.
set(IBTWIN_SHIM_DIR lib/ibtwin)

add_subdirectory(umad_shim)
add_subdirectory(sim)
if(IBTWIN_PYTHON)
  add_subdirectory(python)
endif()
if(NOT SKBUILD)
  include(sim/cli/debian.cmake)
endif()
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
