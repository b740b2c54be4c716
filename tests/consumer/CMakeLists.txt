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
