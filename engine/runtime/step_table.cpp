#include "engine/runtime/step_table.h"

#include "engine/analysis/dump.h"
#include "engine/core/text.h"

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

StepResult describeResult(const Plan& plan, const Slot& slot) {
    const TensorType type = slot.type();
    return {type.isTable() ? toString(type)
                           : std::format("{} {}", nameOf(slot.element), toString(slot.extents)),
            slot.layoutName(), static_cast<std::int64_t>(slot.bytes()), plan.buffers[slot.buffer].isKept};
}

std::vector<NodeId> originsOf(const Plan::Step& step) {
    std::vector<NodeId> nodes;
    for (const ProgramNode* link : step.chain) {
        for (const NodeId origin : link->node->origins()) {
            if (std::ranges::count(nodes, origin) == 0)
                nodes.push_back(origin);
        }
    }
    if (step.isHelper() && step.draft.kind != "observe")
        nodes.resize(1);
    return nodes;
}

} // namespace

StepTable::Key StepTable::keyOf(const Program& program, const Plan::Step& step, int ordinal) {
    return {program.loop(), step.chain.front()->node->id, step.chain.size(),
            step.isHelper() ? step.draft.kind : std::string(), ordinal};
}

bool StepTable::has(const Program& program, const Plan::Step& step, int ordinal) const {
    return indices_.contains(keyOf(program, step, ordinal));
}

std::int64_t StepTable::rowOf(const Program& program, const Plan& plan, const Plan::Step& step, int ordinal) {
    Key key = keyOf(program, step, ordinal);
    const auto found = indices_.find(key);
    if (found == indices_.end()) {
        rows_.push_back(describe(program, plan, step));
        return indices_[std::move(key)] = std::ssize(rows_) - 1;
    }
    // The best kernel may differ between sizes, and the row names all that were chosen.
    if (std::string& kernels = rows_[found->second].impl; kernels.find(step.draft.impl) == std::string::npos)
        kernels += ", " + step.draft.impl;
    return found->second;
}

StepInfo StepTable::describe(const Program& program, const Plan& plan, const Plan::Step& step) const {
    const StepDraft& draft = step.draft;
    StepInfo info{.kind = draft.kind,
                  .impl = draft.impl,
                  .nodes = originsOf(step),
                  .condition = ty::describe(program.graph(), step.guard),
                  .flops = step.flops,
                  .bytes = step.bytes,
                  .gradientOf = step.chain.front()->node->gradientOf,
                  .scratchpadBytes = static_cast<std::int64_t>(draft.scratchpadBytes)};
    for (const NodeId id : info.nodes)
        info.nodeNames.push_back(program.settings().names.at(id));
    for (const Slot& slot : draft.writes)
        info.results.push_back(describeResult(plan, slot));
    if (!draft.writes.empty()) {
        info.element = nameOf(draft.writes[0].element);
        info.layouts = draft.writes[0].layoutName();
    }
    for (const std::optional<Slot>& slot : draft.reads) {
        if (!slot)
            continue;
        const bool isFilters = info.kind == "convolution" && !info.isBackward() &&
                               info.readLayouts.size() == 1 && !slot->isPacked;
        info.readLayouts.push_back(isFilters
                                       ? inFilterLetters(slot->layoutName(), draft.writes[0].extents.size())
                                       : slot->layoutName());
        if (info.element.empty() || (&slot == draft.reads.data() && step.isLowPrecision))
            info.element = nameOf(slot->element);
        const Plan::Buffer& buffer = plan.buffers[slot->buffer];
        info.sources.insert(info.sources.end(), buffer.earlierWriters.begin(), buffer.earlierWriters.end());
        if (buffer.writer && buffer.writer->result < std::ssize(rows_[buffer.writer->step].results))
            info.sources.push_back(*buffer.writer);
        if (buffer.constant || buffer.variable)
            info.weightBytes += static_cast<std::int64_t>(slot->bytes());
    }
    if (info.isReorder())
        info.layouts = std::format("{} to {}", info.readLayouts.front(), info.layouts);
    return info;
}

} // namespace ty
