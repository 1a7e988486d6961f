#pragma once

#include "engine/runtime/arena.h"
#include "engine/runtime/program.h"
#include "engine/runtime/step.h"

namespace ty {

/// What each run calls, with the addresses of a step's reads and writes. Those may change between runs.
using StepFunction = std::function<void(const KernelBuffers&, std::byte* scratchpad)>;

/// What a lowering says of a step.
struct StepDraft {
    std::string kind;
    std::string impl;
    std::vector<std::optional<Slot>> reads;
    std::vector<Slot> writes;
    std::size_t scratchpadBytes = 0;
    std::size_t heldBytes = 0; ///< An estimate of the tables or generated code that `run` holds.
    /// Set by a step that touches only a part of its buffers.
    std::optional<std::int64_t> movedBytes;
    StepFunction run;
};

/// One section of a program with its sizes filled in: a list of steps, and a layout of their buffers in an
/// arena. PlanBuilder makes it, and it belongs to one Context, since kernels keep state of their own.
struct Plan {
    struct Buffer {
        BufferLife life;
        std::size_t offset = 0; ///< In the arena, unless one of the next three is set.
        std::shared_ptr<const Tensor> constant;
        const std::byte* variable = nullptr;    ///< The values of a training Variable.
        std::optional<std::size_t> import;      ///< The crossing whose memory it is.
        std::optional<std::size_t> output;      ///< The crossing of an Output that is the whole of it.
        ElementType element = ElementType::F32; ///< That Output's.
        std::optional<StepSource> writer;       ///< Names a row of the StepTable.
        std::vector<StepSource> earlierWriters; ///< Of its other parts.
        bool isWrittenInParts = false;
        bool isLate = false;                ///< The import is one of `lateImports`.
        bool isKept = false;                ///< It lasts until the run ends.
        bool isWeight = false;              ///< The constant belongs to the program, not to this plan.
        const std::byte* address = nullptr; ///< In the latest run.

        bool isInArena() const { return !constant && !variable && !import; }
    };

    /// What a Switch's step decides.
    struct Routing {
        Flags flags;                        ///< One for each port.
        std::vector<std::size_t> rowCounts; ///< One for each port. Empty if the whole batch goes one way.
        std::int64_t choices = 1;           ///< The number of values in the predicate.
        std::int64_t choicesPerRow = 1;
    };

    struct Step {
        StepDraft draft;
        KernelBuffers addresses;
        Flags needs;
        std::int64_t row = 0; ///< In the StepTable.
        double flops = 0;
        std::int64_t bytes = 0;
        std::shared_ptr<const Routing> routing; ///< Null unless it is a Switch.
        std::function<void()> listBody;         ///< For a Loop, lists the steps of its body.

        std::vector<const ProgramNode*> chain;
        Guard guard;
        bool isLowPrecision = false;

        /// Whether it only moves or shows what another step computes.
        bool isHelper() const;
        /// The user's node that an error is reported against.
        NodeId leader() const { return chain.front()->node->origins().front(); }
    };

    struct Export {
        std::size_t crossing = 0;
        TensorType type;
        std::optional<Slot> slot; ///< Empty if only the type is needed.
        Flags needs;
    };

    /// The steps and exports of one Segment.
    struct Part {
        std::size_t firstStep = 0;
        std::size_t endStep = 0;
        std::size_t firstExport = 0;
        std::size_t endExport = 0;
        bool isListed = false; ///< Its steps have their rows in the StepTable.
    };

    std::vector<Part> parts;
    std::vector<Buffer> buffers;
    std::vector<std::size_t> lateImports; ///< The buffers that other sections write between its parts.
    std::vector<Step> steps;
    std::vector<std::size_t> switchSteps;
    std::vector<Export> exports;
    std::size_t arenaBytes = 0;
    std::size_t scratchpadBytes = 0;
    std::size_t variableBytes = 0; ///< Includes the optimiser's moments.

    std::span<Step> stepsOf(const Part& part) {
        return std::span(steps).subspan(part.firstStep, part.endStep - part.firstStep);
    }

    /// Points these steps at their buffers' addresses.
    void resolveAddresses(std::span<Step> chosen) const;

    /// An estimate of the memory that dropping the plan would free.
    std::size_t heldBytes() const;
};

} // namespace ty
