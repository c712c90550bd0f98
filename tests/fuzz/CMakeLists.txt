# libFuzzer targets. They need Clang and IBTWIN_SANITIZE with fuzzer-no-link, as `./dev fuzz` gives.
file(GLOB sources CONFIGURE_DEPENDS *_fuzz.cpp)
add_custom_target(fuzzers)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  if(IBTWIN_SANITIZE MATCHES fuzzer)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers ${name})
  else()
    add_library(${name} OBJECT ${source})  # Compiled and linted, so that it cannot rot.
  endif()
  target_link_libraries(${name} PRIVATE ibtwin_server)
endforeach()
