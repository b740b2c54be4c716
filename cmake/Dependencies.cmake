# Our targets link these three, and do not care where the libraries come from.
add_library(onnxsplit_libraries INTERFACE)
add_library(onnxsplit_cli_libraries INTERFACE)
add_library(onnxsplit_test_libraries INTERFACE)

find_package(Threads REQUIRED)
target_link_libraries(onnxsplit_libraries INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
if(ONNXSPLIT_SOURCES)
  add_subdirectory(third_party)
  return()
endif()

find_package(ONNX 1.22 CONFIG REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(utf8_range CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)

# Only some builds of minizip have a CMake package.
find_path(ONNXSPLIT_MINIZIP_INCLUDE_DIR unzip.h PATH_SUFFIXES minizip REQUIRED)
find_library(ONNXSPLIT_MINIZIP_LIBRARY minizip REQUIRED)
# ONNX Runtime is opened at run time, so building needs only its headers.
find_path(ONNXSPLIT_ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h
          PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)

target_include_directories(onnxsplit_libraries SYSTEM INTERFACE
  ${ONNXSPLIT_MINIZIP_INCLUDE_DIR} ${ONNXSPLIT_ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(onnxsplit_libraries INTERFACE
  ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf absl::flat_hash_map absl::flat_hash_set absl::strings
  utf8_range::utf8_validity fmt::fmt nlohmann_json::nlohmann_json ${ONNXSPLIT_MINIZIP_LIBRARY})
target_link_libraries(onnxsplit_cli_libraries INTERFACE CLI11::CLI11 spdlog::spdlog)

if(ONNXSPLIT_BUILD_TESTS)
  find_package(GTest CONFIG REQUIRED)
  target_link_libraries(onnxsplit_test_libraries INTERFACE GTest::gmock)
endif()
