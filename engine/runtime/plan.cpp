#include "engine/runtime/plan.h"

namespace ty {

bool Plan::Step::isHelper() const {
    return draft.kind == "reorder" || draft.kind == "zero_point" || draft.kind == "observe";
}

void Plan::resolveAddresses(std::span<Step> chosen) const {
    // Until a run has placed them, only constants and variables have addresses.
    const auto addressOf = [this](const Slot& slot) {
        const std::byte* start = buffers[slot.buffer].address;
        return start ? start + slot.offset : nullptr;
    };
    for (Step& step : chosen) {
        for (std::size_t index = 0; const std::optional<Slot>& slot : step.draft.reads)
            step.addresses.inputs[index++] = slot ? addressOf(*slot) : nullptr;
        // Steps write only to the arena, or to memory that the caller gave for an output.
        for (std::size_t index = 0; const Slot& slot : step.draft.writes)
            step.addresses.outputs[index++] = const_cast<std::byte*>(addressOf(slot));
    }
}

std::size_t Plan::heldBytes() const {
    // Rough allowances for closures, strings and the descriptors of layouts.
    constexpr std::size_t bytesOfStep = 1024;
    constexpr std::size_t bytesOfSlot = 512;
    std::size_t bytes = sizeof(Plan) + buffers.size() * sizeof(Buffer) + exports.size() * bytesOfSlot;
    for (const Step& step : steps) {
        bytes += bytesOfStep + step.draft.heldBytes;
        for (const std::optional<Slot>& slot : step.draft.reads)
            bytes += bytesOfSlot + (slot ? slot->entries.size() * sizeof(TensorType) * 2 : 0);
        for (const Slot& slot : step.draft.writes)
            bytes += bytesOfSlot + slot.entries.size() * sizeof(TensorType) * 2;
    }
    for (const Buffer& buffer : buffers)
        bytes += buffer.constant && !buffer.isWeight ? buffer.constant->bytes().size() : 0;
    return bytes;
}

} // namespace ty
