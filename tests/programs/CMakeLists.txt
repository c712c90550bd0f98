# Ordinary clients that the tests run on the fabric. None of them links anything of ours.
find_library(IBUMAD ibumad REQUIRED)
find_library(IBMAD ibmad REQUIRED)
find_library(IBVERBS ibverbs REQUIRED)
find_library(RDMACM rdmacm REQUIRED)
find_package(Threads REQUIRED)

set(CMAKE_UNITY_BUILD OFF)
file(GLOB sources CONFIGURE_DEPENDS *.c ../adopted/*.c ../../docs/examples/*.c)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE ../adopted)
  target_link_libraries(${name} PRIVATE ${IBMAD} ${IBUMAD} ${IBVERBS} Threads::Threads
                                        ${CMAKE_DL_LIBS})
endforeach()

target_link_libraries(cm_probe PRIVATE ${RDMACM})

# The exception, which looks into the memory that the shim shares with the server.
add_executable(spin_watch spin_watch.cpp)
target_link_libraries(spin_watch PRIVATE ibtwin_protocol ${IBUMAD})
