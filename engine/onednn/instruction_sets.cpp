#include "engine/core/text.h"
#include "engine/onednn/backend.h"

#include <algorithm>
#include <oneapi/dnnl/dnnl.h>

namespace ty::onednn {
namespace {

struct Cap {
    std::string name;
    dnnl_cpu_isa_t isa;
};

/// Asking oneDNN would fix its choice for good, so this asks the CPU.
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

} // namespace

NarrowAbilities narrowAbilities() {
#ifdef __x86_64__
    const auto has = [](dnnl_cpu_isa_t wanted) { return (dnnl_get_effective_cpu_isa() & wanted) == wanted; };
    return {.hasBf16Kernels = has(dnnl_cpu_isa_avx512_core),
            .hasBf16Instructions = has(dnnl_cpu_isa_avx512_core_bf16),
            .hasVnni = has(dnnl_cpu_isa_avx512_core_vnni) ||
                       (has(dnnl_cpu_isa_avx2_vnni) && !has(dnnl_cpu_isa_avx512_core))};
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

} // namespace ty::onednn
