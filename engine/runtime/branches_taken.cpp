// The part of Context that tells which ways a run went.

#include "engine/ir/routing.h"
#include "engine/runtime/context.h"

#include <algorithm>

namespace ty {
namespace {

using Spans = std::vector<RoutedRows::Span>;

/// A pass adds further routes of a predicate, for the values that are divided like the Switch's data.
bool isUsersSwitch(const Plan::Step& step) {
    const Node& node = *step.chain.front()->node;
    return node.standsFor.empty() || node.standsFor.front() == node.id;
}

/// The part of the batch that one of `rows` rows stands for, where those evenly fill the `outer` rows.
RoutedRows::Span spanOfRow(std::int64_t row, std::int64_t rows, const Spans& outer) {
    const std::int64_t each = std::max<std::int64_t>(rows / std::ssize(outer), 1);
    const RoutedRows::Span around = outer[row * std::ssize(outer) / rows];
    return {around.first + row % each * around.count / each, std::max<std::int64_t>(around.count / each, 1)};
}

} // namespace

void Context::traceBranches(const Plan::Step& step) {
    const Plan::Routing& routing = *step.routing;
    for (int port = 0; isUsersSwitch(step) && port < std::ssize(routing.flags); ++port) {
        const std::int64_t rows =
            routing.rowCounts.empty() ? flags_[routing.flags[port]] : rowCounts_[routing.rowCounts[port]];
        // Readers assume two ports, so a Switch with more lists those that got nothing too.
        if (rows > 0 || routing.flags.size() > 2)
            trace_->branches.push_back({step.chain.front()->node->id, port, rows});
    }
}

std::vector<const Plan::Step*> Context::switchesThatRan() const {
    std::vector<const Plan::Step*> steps;
    for (const auto [section, index] : program_->segments()) {
        if (!sections_[section].isEntered)
            continue;
        const Plan& plan = *sections_[section].plan;
        for (const std::size_t position : plan.switchSteps) {
            if (position >= plan.parts[index].firstStep && position < plan.parts[index].endStep &&
                holds(plan.steps[position].needs))
                steps.push_back(&plan.steps[position]);
        }
    }
    return steps;
}

Route Context::route() const {
    Route route;
    std::vector<bool> isTold(flags_.size()); // Switches that share a predicate share its flags.
    for (const Plan::Step* step : switchesThatRan()) {
        const Flags& ports = step->routing->flags;
        // One choice in a nested branch says little of a batch whose other rows went elsewhere.
        if (step->routing->choices > 1)
            return {};
        const auto taken =
            std::ranges::find_if(ports, [this](std::size_t flag) { return flags_[flag] != 0; });
        if (taken != ports.end() && isUsersSwitch(*step) && !isTold[*taken]) {
            isTold[*taken] = true;
            route.push_back({step->chain.front()->node->id, static_cast<int>(taken - ports.begin())});
        }
    }
    return route;
}

std::vector<RoutedRows> Context::routedRows(std::int64_t units) const {
    const Spans batch{{0, units}};
    std::vector<Spans> byCount(rowCounts_.size());
    const auto rowsAround = [&](const Node& node, int port) -> const Spans& {
        const ValueFacts* facts = node.wire(port) ? program_->analysis().factsOf(*node.wire(port)) : nullptr;
        for (const Dim& symbol :
             facts && facts->type.rank() > 0 ? symbolsIn(facts->type.shape[0]) : std::set<Dim>()) {
            if (const std::optional<std::size_t> count = program_->findRowCount(symbol))
                return byCount[*count];
        }
        return batch;
    };
    std::vector<RoutedRows> routed;
    for (const Plan::Step* step : switchesThatRan()) {
        const auto& [ports, counts, choices, choicesPerRow] = *step->routing;
        const Node& node = *step->chain.front()->node;
        const Spans& outer = rowsAround(node, counts.empty() ? 0 : predicatePort);
        for (int port = 0; port < std::ssize(ports) && !outer.empty(); ++port) {
            Spans rows = counts.empty() && flags_[ports[port]] != 0 ? outer : Spans();
            for (std::int64_t at = 0; !counts.empty() && at < rowCounts_[counts[port]]; ++at)
                rows.push_back(spanOfRow(step->addresses.out<std::int64_t>(port)[at] / choicesPerRow,
                                         choices / choicesPerRow, outer));
            if (!counts.empty())
                byCount[counts[port]] = rows;
            if (isUsersSwitch(*step))
                routed.push_back({node.id, port, counts.empty(), std::move(rows)});
        }
    }
    return routed;
}

} // namespace ty
