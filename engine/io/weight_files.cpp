#include "engine/io/weight_files.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/formats/safetensors.h"
#include "engine/io/pytorch/code/code_export.h"
#include "engine/ir/weights.h"
#include "engine/ops/builtin.h"

#include <algorithm>

namespace ty {
namespace {

constexpr std::ptrdiff_t maxListedWeights = 8;

std::string listOfWeights(std::string_view label, const Texts& names) {
    const std::ptrdiff_t more = std::ssize(names) - maxListedWeights;
    return std::format("{}: {}{}", label, join(names | std::views::take(maxListedWeights), ", "),
                       more > 0 ? std::format(" and {} more", formatCount(more)) : "");
}

NamedTensors::const_iterator findWeightIn(const NamedTensors& file, const Graph& graph, std::string name) {
    if (const auto exact = file.find(name); exact != file.end())
        return exact;
    std::ranges::replace(name, '/', '.');
    return graph.weights().contains(name) ? file.end() : file.find(name);
}

} // namespace

std::string WeightReport::summary() const {
    return std::format("loaded {}; {} of another shape or type, {} missing, {} unused",
                       formatCount(std::ssize(matched), "weight"), formatCount(std::ssize(mismatches)),
                       formatCount(std::ssize(missing)), formatCount(std::ssize(unused)));
}

Texts WeightReport::details() const {
    Texts lines;
    for (const Mismatch& mismatch : mismatches)
        lines.push_back(std::format("{}: the model has {}, but the file {}", mismatch.name,
                                    toString(mismatch.inModel), toString(mismatch.inFile)));
    for (const auto& [label, names] :
         {std::pair("missing from the file", &missing), std::pair("not in the model", &unused),
          std::pair("converted from another float", &converted)}) {
        if (!names->empty())
            lines.push_back(listOfWeights(label, *names));
    }
    return lines;
}

void WeightReport::requireMatch(const Path& file) const {
    if (matched.empty())
        fail("{}: none of its tensors has the name and shape of one of the model's weights", file.string());
}

WeightReport loadWeights(Graph& graph, const Path& path, const Metadata& metadata) {
    const NamedTensors file = withErrorContext(path.string(), [&] {
        rejectKnownWrongFormats(readFileStart(path));
        return fromStateDict(readSafetensors(path), {.graph = graph, .metadata = metadata},
                             builtinOperators());
    });
    WeightReport report;
    std::set<std::string> used;
    for (const auto& [name, weight] : Graph::Weights(graph.weights())) {
        const auto found = findWeightIn(file, graph, name);
        if (found == file.end()) {
            if (weight.role != WeightRole::Constant)
                report.missing.push_back(name);
            continue;
        }
        used.insert(found->first);
        const Tensor& given = found->second;
        const ElementType element = weight.tensor.element();
        const bool converts = given.element() != element && isFloat(given.element()) && isFloat(element);
        if (given.extents() != weight.tensor.extents() || (given.element() != element && !converts)) {
            report.mismatches.push_back({name, weight.tensor.type(), given.type()});
            continue;
        }
        setWeightValues(graph, name, converts ? given.convertedTo(element) : given);
        report.matched.push_back(name);
        if (converts)
            report.converted.push_back(name);
    }
    std::ranges::set_difference(file | std::views::keys, used, std::back_inserter(report.unused));
    return report;
}

void saveWeights(const Graph& graph, const Path& path) {
    withErrorContext(path.string(), [&] {
        NamedTensors tensors;
        for (const auto& [name, weight] : graph.weights()) {
            if (name == safetensorsMetadataKey)
                fail("safetensors keeps the name '{}' for itself, so no weight can have it", name);
            tensors[name] = weight.tensor;
        }
        writeSafetensors(path, tensors);
    });
}

} // namespace ty
