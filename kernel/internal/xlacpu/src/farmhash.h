// Stands in for a header that libtensorflow_cc names but leaves out. The plugin calls none of it.
#pragma once
#include <cstddef>
#include <cstdint>
#include <utility>
namespace util {
using uint128_t = std::pair<uint64_t, uint64_t>;
uint32_t Fingerprint32(const char*, size_t);
uint64_t Fingerprint64(const char*, size_t);
uint128_t Fingerprint128(const char*, size_t);
uint64_t Uint128Low64(uint128_t);
uint64_t Uint128High64(uint128_t);
}
