// The part of PlanBuilder that lists the rows for each port of a Switch, and puts them back at a Merge.
// Neither step depends on how many rows go each way, so the plan around a branch is bound only once.

#include "engine/analysis/control_flow.h"
#include "engine/analysis/rows.h"
#include "engine/ir/routing.h"
#include "engine/kernels/row_copies.h"
#include "engine/runtime/chosen_port.h"
#include "engine/runtime/plan_builder.h"

#include <algorithm>

namespace ty {
namespace {

/// Follows the last position in a list of rows.
constexpr std::int64_t endOfRowList = -1;

/// Fills a result from the rows of its live parts. It first notes where each row comes from, so that threads
/// can share the rows and a sum is always taken in one order.
class RowJoiner {
public:
    struct Part {
        int port = 0;
        Flags needs;
        bool isOneRow = false;
        std::optional<std::int64_t> rows; ///< Set where nothing before the run could vouch for its length.
    };

    explicit RowJoiner(const NodeContext& context, const Extents& space)
        : element_(context.outputTypes()[0].element),
          sums_(context.flag("sums")),
          choices_(elementCount(std::span(space).subspan(context.integer("axes")))),
          rows_(elementCount(std::span(space).first(context.integer("axes")))),
          rowBytes_(rows_ == 0 ? 0 : bytesOf(context.outputTypes()[0]) / rows_),
          sources_(rows_ * choices_) {}

    std::size_t heldBytes() const { return sources_.size() * sizeof(std::byte*); }
    std::int64_t bytesMoved() const {
        return rows_ * static_cast<std::int64_t>(rowBytes_) * (1 + (sums_ ? choices_ : 1));
    }

    void clear() { std::ranges::fill(sources_, nullptr); }

    void add(const Part& part, const KernelBuffers& buffers) {
        static constexpr std::byte nothing{}; // Rows of no elements may have no address.
        const std::byte* values = rowBytes_ == 0 ? &nothing : buffers.inputs[part.port];
        const auto* list = buffers.in<std::int64_t>(part.port + rowListPort);
        std::int64_t row = 0;
        for (; list[row] != endOfRowList && row != part.rows; ++row) {
            if (std::exchange(sources_[list[row]], values + (part.isOneRow ? 0 : row * rowBytes_)))
                fail("row {} reaches two of its inputs, but a Merge takes one for each row; feed it from "
                     "different "
                     "ports of a Switch",
                     list[row] / choices_);
        }
        if (list[row] != endOfRowList || row != part.rows.value_or(row))
            fail("one of its inputs has {} rows, which is not the number that took its branch",
                 part.rows.value_or(row));
    }

    void write(std::byte* result) const {
        if (sums_)
            return writeSums(result);
        for (std::int64_t row = 0; row < rows_; ++row) {
            if (!sources_[row * choices_])
                fail("row {} reaches none of its inputs; wire every port of the Switch to it", row);
        }
        kernels::forEachRow(rows_, rowBytes_, [&](std::int64_t row) {
            std::copy_n(sources_[row * choices_], rowBytes_, result + row * rowBytes_);
        });
    }

private:
    void writeSums(std::byte* result) const {
        const auto width = static_cast<std::int64_t>(rowBytes_ / bytesOf(element_));
        kernels::forEachRow(rows_, rowBytes_ * choices_, [&](std::int64_t row) {
            std::byte* total = result + row * rowBytes_;
            std::fill_n(total, rowBytes_, std::byte{0});
            for (const std::byte* source : std::span(sources_).subspan(row * choices_, choices_)) {
                if (source)
                    addRow(total, source, width);
            }
        });
    }

    void addRow(std::byte* total, const std::byte* source, std::int64_t width) const {
        if (element_ == ElementType::F32) {
#pragma omp simd
            for (std::int64_t at = 0; at < width; ++at)
                reinterpret_cast<float*>(total)[at] += reinterpret_cast<const float*>(source)[at];
            return;
        }
        for (std::int64_t at = 0; at < width; ++at)
            storeElement(element_, total, at,
                         loadElement(element_, total, at) + loadElement(element_, source, at));
    }

    ElementType element_;
    bool sums_;
    std::int64_t choices_; ///< For each row.
    std::int64_t rows_;
    std::size_t rowBytes_;
    std::vector<const std::byte*> sources_; ///< By position in the predicate.
};

} // namespace

void PlanBuilder::lowerRouteRows(const NodeContext& context) {
    const Node& node = context.node();
    const Extents space = context.extents(predicatePort);
    Plan::Routing routing{
        flagsOfPorts(node), {}, elementCount(space), node.hasInput(switchWeightsPort) ? space.back() : 1};
    StepDraft step{.kind = "switch",
                   .impl = std::string(builtInImpl),
                   .reads = {convert(inputInCurrentLayout(node, predicatePort), nullptr)}};
    for (int port = 0; port < node.outputCount(); ++port) {
        routing.rowCounts.push_back(program_.findRowCount(context.get<Shape>("counts")[port]).value_or(0));
        // The lists outlast the run, to tell where its rows went.
        plan_->buffers[step.writes.emplace_back(allocateOutput({node.id, port})).buffer].isKept = true;
    }
    step.run = [routing, element = context.element(predicatePort), lengths = Extents(node.outputs.size()),
                &running = context_](const KernelBuffers& buffers, std::byte*) mutable {
        std::ranges::fill(lengths, 0);
        for (std::int64_t at = 0; at < routing.choices; ++at) {
            const std::size_t port = chosenPort(element, buffers.inputs[0], at, lengths.size());
            buffers.out<std::int64_t>(port)[lengths[port]++] = at;
        }
        for (std::size_t port = 0; port < lengths.size(); ++port) {
            buffers.out<std::int64_t>(port)[lengths[port]] = endOfRowList;
            running.rowCounts_[routing.rowCounts[port]] = lengths[port];
            running.flags_[routing.flags[port]] = lengths[port] > 0 ? 1 : 0;
        }
    };
    addStep(std::move(step));
    plan_->steps.back().bytes =
        routing.choices *
        static_cast<std::int64_t>(bytesOf(context.element(predicatePort)) + sizeof(std::int64_t));
    markAsSwitch(std::move(routing));
}

void PlanBuilder::lowerJoinRows(const NodeContext& context) {
    const Node& node = context.node();
    StepDraft step{.kind = "merge", .impl = std::string(builtInImpl)};
    step.reads.resize(node.inputs.size());
    std::vector<RowJoiner::Part> parts;
    const Guard* own = guard_;
    for (int port = 0; port < node.inputCount(); port += portsOfRowPart) {
        if (!context.has(port) || !context.has(port + rowListPort))
            continue;
        Guard branch = *own;
        for (const int read : {port, port + rowListPort})
            branch.merge(guardOfSource(program_.analysis(), node.source(read)));
        guard_ = &branch;
        for (const int read : {port, port + rowListPort})
            step.reads[read] = convert(inputInCurrentLayout(node, read), nullptr);
        guard_ = own;
        const ValueFacts* open = node.wire(port) ? program_.analysis().factsOf(*node.wire(port)) : nullptr;
        const bool isOneRow = ty::isOneRow(context.shape(port));
        parts.push_back({port, program_.flagsOf(branch), isOneRow,
                         isOneRow || (open && isExact(open->type))
                             ? std::nullopt
                             : std::optional(context.extents(port)[0])});
    }
    step.writes = {allocateOutput({node.id, 0})};
    RowJoiner joiner(context, context.extents(parts.at(0).port + rowSpacePort));
    const std::int64_t bytes = joiner.bytesMoved();
    step.heldBytes = joiner.heldBytes();
    step.run = [parts, joiner = std::move(joiner), liveFlag = program_.flagOf(Condition::isLive(node.id)),
                &running = context_](const KernelBuffers& buffers, std::byte*) mutable {
        const auto isLive = [&](const RowJoiner::Part& part) { return running.holds(part.needs); };
        if (std::ranges::none_of(parts, isLive))
            return;
        joiner.clear();
        for (const RowJoiner::Part& part : parts | std::views::filter(isLive))
            joiner.add(part, buffers);
        joiner.write(buffers.outputs[0]);
        running.flags_[liveFlag] = 1;
    };
    addStep(std::move(step));
    plan_->steps.back().bytes = bytes;
}

} // namespace ty
