add_executable(in_process in_process.cpp)
target_link_libraries(in_process PRIVATE ibtwin_twin)

add_library(inside_opensm MODULE inside_opensm.cpp)
target_link_libraries(inside_opensm PRIVATE ibtwin_twin)
