// Stands in for a header that libtensorflow_cc names but leaves out. The plugin calls none of it.
#pragma once
#include <vector>
namespace llvm {
template <class T> using ArrayRef = std::vector<T>;
template <class T> using SmallVector = std::vector<T>;
}
