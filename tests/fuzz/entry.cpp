// What libFuzzer calls. FUZZ_READER names the reader, and FUZZ_FOLDER a folder for its files.

#include "engine/core/error.h"
#include "tests/fuzz/readers.h"

#include <algorithm>
#include <cstdlib>
#include <sys/resource.h>

namespace ty::test {
namespace {

std::string_view requiredVariable(const char* name) {
    const char* value = std::getenv(name);
    if (!value)
        throw std::invalid_argument(std::format("{} is not set", name));
    return value;
}

const Reader& chosenReader() {
    // The engine refuses what would pass this limit, so anything larger that it allocates is a finding.
    constexpr rlimit memory{256 << 20, 256 << 20};
    ::setrlimit(RLIMIT_RSS, &memory);
    const auto found = std::ranges::find(readers(), requiredVariable("FUZZ_READER"), &Reader::name);
    if (found == readers().end())
        throw std::invalid_argument("there is no such reader");
    return *found;
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    static const Reader& reader = chosenReader();
    static const Path folder = requiredVariable("FUZZ_FOLDER");
    try {
        reader.read({data, size}, folder);
    } catch (const Error&) {
        return 0;
    }
    return 0;
}

} // namespace ty::test
