#include "engine/backends/cpu/device.h"
#include "engine/core/text.h"

#include <algorithm>
#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_debug.h>

namespace ty::cpu {
namespace {

struct Cap {
    std::string name;
    dnnl_cpu_isa_t isa;
};

/// Queries the CPU directly, because querying oneDNN would lock in its choice of instruction set.
std::vector<Cap> capsOfThisCpu() {
    std::vector<Cap> caps;
#ifdef __x86_64__
    if (__builtin_cpu_supports("sse4.1"))
        caps.push_back({"sse41", dnnl_cpu_isa_sse41});
    if (__builtin_cpu_supports("avx"))
        caps.push_back({"avx", dnnl_cpu_isa_avx});
    if (__builtin_cpu_supports("avx2"))
        caps.push_back({"avx2", dnnl_cpu_isa_avx2});
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
        caps.push_back({"avx512_core", dnnl_cpu_isa_avx512_core});
#endif
    return caps;
}

[[maybe_unused]] bool mayUse(dnnl_cpu_isa_t wanted) {
    return (dnnl_get_effective_cpu_isa() & wanted) == wanted;
}

} // namespace

std::string oneDnnVersion() {
    const dnnl_version_t* version = dnnl_version();
    return std::format("{}.{}.{}", version->major, version->minor, version->patch);
}

std::string instructionSet() {
    constexpr std::string_view prefix = "cpu_isa_";
    const std::string_view name = dnnl_cpu_isa2str(dnnl_get_effective_cpu_isa());
    return lowerCase(name.substr(name.starts_with(prefix) ? prefix.size() : 0));
}

int vectorLanes() {
#ifdef __x86_64__
    if (mayUse(dnnl_cpu_isa_avx512_core))
        return 16;
    if (mayUse(dnnl_cpu_isa_avx2))
        return 8;
#endif
    return 4;
}

PrecisionSupport precisionSupport() {
#ifdef __x86_64__
    return {.hasBf16Kernels = mayUse(dnnl_cpu_isa_avx512_core),
            .hasBf16Instructions = mayUse(dnnl_cpu_isa_avx512_core_bf16),
            .hasVnni = mayUse(dnnl_cpu_isa_avx512_core_vnni) ||
                       (mayUse(dnnl_cpu_isa_avx2_vnni) && !mayUse(dnnl_cpu_isa_avx512_core))};
#else
    return {};
#endif
}

std::vector<std::string> instructionSetCaps() {
    std::vector<std::string> names;
    std::ranges::transform(capsOfThisCpu(), std::back_inserter(names), &Cap::name);
    return names;
}

void capInstructionSet(const std::string& name) {
    const std::vector<Cap> caps = capsOfThisCpu();
    const auto found = std::ranges::find(caps, name, &Cap::name);
    if (found == caps.end())
        fail("'{}' is not one of this CPU's instruction sets: {}", name, join(caps, ", ", &Cap::name));
    if (dnnl_set_max_cpu_isa(found->isa) != dnnl_success)
        fail("oneDNN has chosen its instruction set already");
}

} // namespace ty::cpu
