// Included first in sanitizer builds. Protobuf and Abseil lay their types out differently under a sanitizer,
// and the libraries that we link were built without one.
#pragma once

#include <absl/base/config.h>

#undef ABSL_HAVE_ADDRESS_SANITIZER
#undef ABSL_HAVE_THREAD_SANITIZER
