// The part of SegmentBuilder that describes a step for the profiler.

#include "engine/analysis/dump.h"
#include "engine/core/text.h"
#include "engine/ops/common/low_precision_layer.h"
#include "engine/runtime/segment_builder.h"

#include <algorithm>

namespace ty {
namespace {

/// Respells a layout with the axis letters of filters: "Nhwc8n" becomes "Ohwi8o". Filters with one more axis
/// than the data are grouped.
std::string inFilterLetters(std::string layout, std::size_t dataRank) {
    const std::size_t rank = std::min(layout.find_first_of("0123456789"), layout.size());
    const std::string from = axisLetters(rank);
    const std::string to = (rank > dataRank ? "goi" : "oi") + axisLetters(dataRank).substr(2);
    for (char& letter : layout) {
        const bool isBlocked = std::isupper(letter) != 0;
        if (const std::size_t axis = from.find(static_cast<char>(std::tolower(letter))); axis < to.size())
            letter = isBlocked ? static_cast<char>(std::toupper(to[axis])) : to[axis];
    }
    return layout;
}

} // namespace

StepInfo SegmentBuilder::describeStep(const StepDraft& step) const {
    StepInfo info{.kind = step.kind,
                  .impl = step.impl,
                  .condition = describe(graph_, guard_),
                  .gradientOf = chain_.front().node().gradientOf,
                  .scratchpadBytes = static_cast<std::int64_t>(step.scratchpadBytes)};
    for (const NodeContext& context : chain_) {
        for (const NodeId origin : context.node().origins()) {
            if (std::ranges::count(info.nodes, origin) == 0)
                info.nodes.push_back(origin);
        }
    }
    const bool onlyPrepares = info.isReorder() || info.kind == "zero_point";
    if (onlyPrepares)
        info.nodes.resize(1);
    for (const NodeContext& context : onlyPrepares ? chain_.first(0) : chain_) {
        const Node& node = context.node();
        if (&context == chain_.data() || context.traits().multipliesFloats())
            info.flops += flopsOf(graph_, registry_, analysis_, node.id);
    }

    for (const Slot& slot : step.writes) {
        const std::string type = slot.type().isTable()
                                     ? toString(slot.type())
                                     : std::format("{} {}", nameOf(slot.element), toString(slot.extents));
        info.results.push_back({type, slot.layoutName(), static_cast<std::int64_t>(slot.bytes())});
        info.bytes += info.results.back().bytes;
    }
    if (!step.writes.empty()) {
        info.element = nameOf(step.writes[0].element);
        info.layouts = step.writes[0].layoutName();
    }
    const std::int64_t writtenBytes = info.bytes;
    const bool picks = chain_.front().traits().readsOnlySelectedElements && info.isPortable();
    for (const std::optional<Slot>& slot : step.reads) {
        if (!slot)
            continue;
        const auto bytes = static_cast<std::int64_t>(slot->bytes());
        info.bytes +=
            picks && &slot == step.reads.data() && writtenBytes > 0 ? std::min(bytes, writtenBytes) : bytes;
        const bool isFilters = info.kind == "convolution" && !info.isBackward() &&
                               info.readLayouts.size() == 1 && !slot->isPacked;
        info.readLayouts.push_back(isFilters
                                       ? inFilterLetters(slot->layoutName(), step.writes[0].extents.size())
                                       : slot->layoutName());
        if (info.element.empty() || (&slot == step.reads.data() && isLowPrecisionLayer(chain_.front())))
            info.element = nameOf(slot->element);
        if (const std::optional<StepSource>& writer = buffers_[slot->buffer].writer)
            info.sources.push_back(*writer);
        else
            info.weightBytes += bytes;
    }
    if (info.isReorder())
        info.layouts = std::format("{} to {}", info.readLayouts.front(), info.layouts);
    return info;
}

} // namespace ty
