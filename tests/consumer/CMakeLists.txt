# A user's project, built against an installed ibtwin.
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)

find_package(ibtwin 0.1 REQUIRED)
find_package(GTest REQUIRED)

add_executable(consumer_test consumer_test.cpp)
target_link_libraries(consumer_test PRIVATE ibtwin::ibtwin GTest::gtest_main)
