#include <onnxsplit/split.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const onnxsplit::Manifest manifest = onnxsplit::split(argv[1], argv[2], {.num_splits = 4});
  for (const onnxsplit::ShardSummary& shard : manifest.shards)
    std::cout << shard.file << ": " << shard.file_bytes << " bytes\n";
}
