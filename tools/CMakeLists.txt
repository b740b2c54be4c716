file(GLOB sources CONFIGURE_DEPENDS onnxsplit/*.cpp)

add_executable(onnxsplit_cli ${sources})
onnxsplit_set_flags(onnxsplit_cli)
onnxsplit_build_by_folder(onnxsplit_cli)
set_target_properties(onnxsplit_cli PROPERTIES OUTPUT_NAME onnxsplit)
target_link_libraries(onnxsplit_cli PRIVATE onnxsplit CLI11::CLI11 fmt::fmt spdlog::spdlog utf8_range::utf8_validity)
# It only parses flags, and optimizing CLI11 takes longer than the rest of the build.
target_compile_options(onnxsplit_cli PRIVATE -O0)

add_executable(range_copy EXCLUDE_FROM_ALL bench/range_copy.cpp)
onnxsplit_set_flags(range_copy)
target_link_libraries(range_copy PRIVATE Threads::Threads)
