# The library that the Python package opens with ctypes. It needs nothing of Python's, so one serves every version.
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)

set(kind MODULE)
if(APPLE)
  set(kind SHARED)  # zig links no bundles
endif()
add_library(onnxsplit_core ${kind} EXCLUDE_FROM_ALL ${sources})
onnxsplit_set_flags(onnxsplit_core)
onnxsplit_build_by_folder(onnxsplit_core)
onnxsplit_seal(onnxsplit_core)
onnxsplit_skip_optimizing(onnxsplit_core)
target_link_libraries(onnxsplit_core PRIVATE onnxsplit_objects)
set_target_properties(onnxsplit_core PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  # The loader would join what else it exports with the same names in PyTorch's or ONNX's libraries.
  target_link_options(onnxsplit_core PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/src/exports.map")
endif()
