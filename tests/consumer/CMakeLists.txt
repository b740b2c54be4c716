# A project that uses the library: an installed one, or one from the git repository at ONNXSPLIT_GIT.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(ONNXSPLIT_GIT)
  include(FetchContent)
  FetchContent_Declare(onnxsplit GIT_REPOSITORY ${ONNXSPLIT_GIT} GIT_TAG ${ONNXSPLIT_GIT_TAG} EXCLUDE_FROM_ALL)
  FetchContent_MakeAvailable(onnxsplit)
else()
  find_package(onnxsplit REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE onnxsplit::onnxsplit)

# <onnxsplit/pipeline.h> needs the project's own ONNX Runtime.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
find_library(ONNXRUNTIME_LIBRARY onnxruntime REQUIRED)
target_include_directories(consumer SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(consumer PRIVATE ${ONNXRUNTIME_LIBRARY})
