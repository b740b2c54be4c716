file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)

# The tests link these objects, to reach what the library does not export.
add_library(onnxsplit_objects OBJECT ${sources})
onnxsplit_set_flags(onnxsplit_objects)
onnxsplit_build_by_folder(onnxsplit_objects ../cmake/precompiled.h)
target_include_directories(onnxsplit_objects PUBLIC . ../include)
target_include_directories(onnxsplit_objects SYSTEM PUBLIC ${ONNXSPLIT_ONNXRUNTIME_INCLUDE_DIR})
target_compile_definitions(onnxsplit_objects PRIVATE ONNXSPLIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(onnxsplit_objects PUBLIC
  ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf absl::flat_hash_map absl::flat_hash_set absl::strings utf8_range::utf8_validity
  fmt::fmt nlohmann_json::nlohmann_json libzip::zip Threads::Threads ${CMAKE_DL_LIBS})

add_library(onnxsplit SHARED)
add_library(onnxsplit::onnxsplit ALIAS onnxsplit)
onnxsplit_set_flags(onnxsplit)
set_target_properties(onnxsplit PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_link_libraries(onnxsplit PRIVATE onnxsplit_objects)
target_compile_features(onnxsplit PUBLIC cxx_std_20)
target_include_directories(onnxsplit PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
