ibtwin_layer(cli USES explore what_if LIBRARIES PRIVATE CLI11::CLI11)
target_compile_definitions(ibtwin_cli PRIVATE IBTWIN_VERSION="${PROJECT_VERSION}")

add_executable(ibtwin main.cpp)
target_link_libraries(ibtwin PRIVATE ibtwin_cli)
add_dependencies(ibtwin ibtwin_umad)
set_target_properties(ibtwin PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS ibtwin DESTINATION bin)

# The command itself writes these two, so a build for another machine goes without them.
if(NOT SKBUILD AND NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT ibtwin.1 ibtwin.bash DEPENDS ibtwin
    COMMAND ibtwin help --format man > ibtwin.1
    COMMAND ibtwin help --format bash > ibtwin.bash)
  add_custom_target(ibtwin_manual ALL DEPENDS ibtwin.1 ibtwin.bash)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ibtwin.1 DESTINATION share/man/man1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ibtwin.bash RENAME ibtwin
          DESTINATION share/bash-completion/completions)
endif()
