file(GLOB sources CONFIGURE_DEPENDS onnxsplit/*.cpp)

add_executable(onnxsplit_cli ${sources})
onnxsplit_set_flags(onnxsplit_cli)
onnxsplit_build_by_folder(onnxsplit_cli)
onnxsplit_seal(onnxsplit_cli)
set_target_properties(onnxsplit_cli PROPERTIES OUTPUT_NAME onnxsplit)
target_link_libraries(onnxsplit_cli PRIVATE onnxsplit_objects onnxsplit_cli_libraries)
onnxsplit_skip_optimizing(onnxsplit_cli)  # it only parses flags, and optimizing CLI11 takes minutes

add_executable(range_copy EXCLUDE_FROM_ALL bench/range_copy.cpp)
onnxsplit_set_flags(range_copy)
target_link_libraries(range_copy PRIVATE Threads::Threads)
