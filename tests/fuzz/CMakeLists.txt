foreach(name model dim plan npy names devices workload)
  add_executable(fuzz_${name} ${name}.cpp)
  onnxsplit_set_flags(fuzz_${name})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_${name} PRIVATE onnxsplit_objects)
endforeach()

target_sources(fuzz_workload PRIVATE ${PROJECT_SOURCE_DIR}/tools/onnxsplit/flags.cpp)
target_link_libraries(fuzz_workload PRIVATE CLI11::CLI11)
