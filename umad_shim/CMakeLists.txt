add_library(ibtwin_protocol INTERFACE)
target_include_directories(ibtwin_protocol INTERFACE ${PROJECT_SOURCE_DIR})
set_target_properties(ibtwin_protocol PROPERTIES IBTWIN_FOLDERS umad_shim/protocol)

find_package(Threads REQUIRED)

function(ibtwin_preload name)
  add_library(${name} MODULE ${ARGN})
  target_include_directories(${name} PRIVATE .)
  # Before glibc 2.34 these are libraries of their own.
  target_link_libraries(${name} PRIVATE ibtwin_protocol ${CMAKE_DL_LIBS} Threads::Threads rt)
  # A cancelled thread unwinds through the shim, so it needs unwind tables even without exceptions.
  # Programs do pass null where libc's headers promise that they never will.
  target_compile_options(${name} PRIVATE
    -fno-exceptions -fno-rtti -fno-threadsafe-statics -fasynchronous-unwind-tables
    -fno-delete-null-pointer-checks -fvisibility=hidden -fno-sanitize=all
    -U_FORTIFY_SOURCE -U_FILE_OFFSET_BITS -U_TIME_BITS -U_GLIBCXX_ASSERTIONS)
  # Without optimisation, std::string_view's checks of bounds would bring in libstdc++.
  target_compile_options(${name} PRIVATE $<$<NOT:$<CONFIG:Release>>:-O1>)
  # The headers of an older glibc would define stat and its kin as inline functions.
  target_compile_definitions(${name} PRIVATE __NO_INLINE__)
  # GCC does not know our own opendir and closedir for a pair, and some versions of glibc declare
  # that ppoll only writes its array.
  target_compile_options(${name} PRIVATE
    "$<$<CXX_COMPILER_ID:GNU>:-Wno-mismatched-dealloc;-Wno-maybe-uninitialized>")
  target_link_options(${name} PRIVATE -fno-sanitize=all
    LINKER:-z,defs,-z,now,--as-needed,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${IBTWIN_SHIM_DIR}
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  install(TARGETS ${name} DESTINATION ${IBTWIN_SHIM_DIR})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.cpp wrappers/*.cpp)
ibtwin_preload(ibtwin_umad ${sources})
# Only some programs get these two, so no other pays for them.
ibtwin_preload(ibtwin_clock clock/timers.cpp clock/waiting.cpp clock/wrappers.cpp libc.cpp)
ibtwin_preload(ibtwin_managed managed/crash.cpp managed/files.cpp libc.cpp)
add_dependencies(ibtwin_umad ibtwin_clock ibtwin_managed)
