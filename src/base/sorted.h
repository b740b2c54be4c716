#pragma once

#include <algorithm>

namespace onnxsplit {

template <class List>
void sort_unique(List& items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace onnxsplit
