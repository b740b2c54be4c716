// What a program needs of its terminal. The library itself calls none of this.
#pragma once

#include <cstdio>

namespace onnxsplit {

/// Makes stdout and stderr take UTF-8, "\n" and escape codes as they are, until the program ends.
void set_up_terminal();

/// The program's stdout. From the first call on, what others write there goes to stderr, since some of ONNX
/// Runtime's providers would print into our JSON.
std::FILE* results_stream();

bool is_terminal(std::FILE* stream);

/// From now on Ctrl-C, and other signals to stop, are only noted. One that our parent had ignored stays so.
void catch_stop_signals();

/// Gives them their usual effect again, once nothing is being written.
void release_stop_signals();

/// The number of the one that has come, or 0.
int caught_stop_signal();

/// Ends the program as that signal would have, so that a calling shell stops too.
void die_of_stop_signal();

}  // namespace onnxsplit
