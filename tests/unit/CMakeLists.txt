find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_library(IBMAD ibmad REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC ibtwin_server GTest::gmock rapidcheck ${IBMAD})
target_compile_definitions(test_support PUBLIC
  IBTWIN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# One program for each folder, which mirrors a folder of sim/.
file(GLOB sources CONFIGURE_DEPENDS */*_test.cpp)
foreach(source ${sources})
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME layer)
  if(NOT TARGET ${layer}_test)
    add_executable(${layer}_test)
    target_link_libraries(${layer}_test PRIVATE test_support ibtwin_${layer} GTest::gtest_main)
    add_test(NAME ${layer} COMMAND ${layer}_test --gtest_brief=1)
  endif()
  target_sources(${layer}_test PRIVATE ${source})
endforeach()
