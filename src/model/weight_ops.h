#pragma once

#include <cstdint>
#include <string_view>

namespace onnxsplit {

/// Whether the rules for divided weights know an op of this domain with this many inputs. Any other op of
/// the same name may mean something else.
bool is_known_weight_op(std::string_view domain, std::string_view op, size_t inputs);

/// Whether those rules know what an attribute of such an op does. One that they do not know may change the
/// layout of the weight or of the result, as `weight_prepacked` does unless its `integer` is 0.
bool is_known_weight_attribute(std::string_view domain, std::string_view op, std::string_view attribute,
                               int64_t integer);

}  // namespace onnxsplit
