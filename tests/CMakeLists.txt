set(ONNXSPLIT_TEST_FILES "*_test.cpp" CACHE STRING "Patterns for the test files to build")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ONNXSPLIT_TEST_FILES} support/*.cpp)
add_executable(onnxsplit_tests ${sources})
onnxsplit_set_flags(onnxsplit_tests)
onnxsplit_build_by_folder(onnxsplit_tests precompiled.h)
onnxsplit_skip_optimizing(onnxsplit_tests)
target_include_directories(onnxsplit_tests PRIVATE .)
target_compile_definitions(onnxsplit_tests PRIVATE
  ONNXSPLIT_PROGRAM="$<TARGET_FILE:onnxsplit_cli>"
  ONNXSPLIT_FAULTS="$<$<TARGET_EXISTS:onnxsplit_faults>:$<TARGET_FILE:onnxsplit_faults>>"
  ONNXSPLIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(onnxsplit_tests PRIVATE onnxsplit_objects onnxsplit_test_libraries)
add_dependencies(onnxsplit_tests onnxsplit_cli)

if(NOT CMAKE_CROSSCOMPILING)
  # Preloaded into the real program, to make its system calls fail on cue.
  add_library(onnxsplit_faults MODULE faults/faults.cpp)
  set_target_properties(onnxsplit_faults PROPERTIES CXX_STANDARD 20 CXX_SCAN_FOR_MODULES OFF)
  target_link_libraries(onnxsplit_faults PRIVATE ${CMAKE_DL_LIBS})
  add_dependencies(onnxsplit_tests onnxsplit_faults)
endif()

if(ONNXSPLIT_SANITIZE)
  set(filter "--gtest_filter=-*UnderACap*")  # a sanitizer's own memory does not fit under the caps
endif()

# A process for each test would spend most of its time on loading ONNX Runtime.
set(batches 8)
foreach(batch RANGE 1 ${batches})
  math(EXPR index "${batch} - 1")
  add_test(NAME batch_${batch} COMMAND onnxsplit_tests --gtest_brief=1 ${filter})
  set_property(TEST batch_${batch} PROPERTY ENVIRONMENT GTEST_TOTAL_SHARDS=${batches} GTEST_SHARD_INDEX=${index}
    LSAN_OPTIONS=print_suppressions=0:suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp)
endforeach()
