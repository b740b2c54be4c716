find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# Preloaded into the real program, to make its system calls fail on cue.
add_library(onnxsplit_faults MODULE faults/faults.cpp)
set_target_properties(onnxsplit_faults PROPERTIES CXX_STANDARD 20 CXX_SCAN_FOR_MODULES OFF)
target_link_libraries(onnxsplit_faults PRIVATE ${CMAKE_DL_LIBS})

set(ONNXSPLIT_TEST_FILES "*_test.cpp" CACHE STRING "Patterns for the test files to build")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ONNXSPLIT_TEST_FILES} support/*.cpp)
add_executable(onnxsplit_tests ${sources})
onnxsplit_set_flags(onnxsplit_tests)
onnxsplit_build_by_folder(onnxsplit_tests)
target_compile_options(onnxsplit_tests PRIVATE -O0)
target_include_directories(onnxsplit_tests PRIVATE .)
target_compile_definitions(onnxsplit_tests PRIVATE
  ONNXSPLIT_PROGRAM="$<TARGET_FILE:onnxsplit_cli>"
  ONNXSPLIT_FAULTS="$<TARGET_FILE:onnxsplit_faults>"
  ONNXSPLIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(onnxsplit_tests PRIVATE onnxsplit_objects GTest::gmock GTest::gtest_main)
add_dependencies(onnxsplit_tests onnxsplit_cli onnxsplit_faults)
gtest_discover_tests(onnxsplit_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
  PROPERTIES ENVIRONMENT "LSAN_OPTIONS=print_suppressions=0:suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp")
