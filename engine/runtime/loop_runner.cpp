#include "engine/runtime/loop_runner.h"

#include "engine/analysis/body_analysis.h"
#include "engine/ir/topology.h"
#include "engine/passes/passes.h"

#include <algorithm>

namespace ty {
namespace {

/// A table that grows has other shapes in each iteration, and all of them come again in the next run.
constexpr std::size_t maxCachedBodies = 64;

void becomeOwn(Node& node, std::string op) {
    node.op = std::move(op);
    node.domain = node.op == "Identity" ? "" : ownDomain;
}

/// The body as a model of its own. The types of its carried inputs are left for each plan to fix.
Graph extractBody(Graph graph, const NodeContext& loop, const Body& ports) {
    const Node& node = loop.node();
    const std::vector<NodeId> descendants = graph.descendantsOf(node.id);
    std::set<NodeId> kept(descendants.begin(), descendants.end());
    for (const NodeId child : graph.childrenOf(node.id))
        graph.update(child, [](Node& moved) { moved.parent = topLevel; });
    for (const NodeId output : ports.outputs)
        graph.update(output, [](Node& port) { becomeOwn(port, "Output"); });

    const Readers readers(graph);
    for (int port = 0; port < std::ssize(ports.inputs); ++port) {
        const NodeId id = ports.inputs[port];
        const Tensor* constant =
            port >= firstCarriedPort + carriedCount(node) ? loop.constant(port) : nullptr;
        graph.update(id, [&](Node& input) { becomeOwn(input, constant ? "Identity" : "Input"); });
        if (readers.of({id, 0}).empty())
            kept.erase(id);
        else if (constant)
            graph.bind({id, 0}, graph.node(id).name, {*constant});
        else if (port >= firstCarriedPort)
            fixInputType(graph, id, loop.type(port));
        else
            fixInputType(graph, id, {port == tripLimitPort ? ElementType::I64 : ElementType::Bool});
    }
    keepOnly(graph, kept);
    return graph;
}

/// The type of a collected output after zero iterations. Sizes that only an iteration could tell are zero.
TensorType emptyCollection(const Graph& graph, const Analysis& analysis, const Node& output) {
    TensorType type;
    if (const Tensor* bound = graph.boundTensor(output, 0))
        type = bound->type();
    else if (const ValueFacts* facts = analysis.factsOf(*output.wire(0)))
        type = facts->type;
    type.shape.insert(type.shape.begin(), 0);
    std::ranges::replace_if(type.shape, [](const Dim& dim) { return !dim.isKnown(); }, Dim(0));
    return type;
}

} // namespace

void LoopRunner::HeldValue::assign(const TensorView& value) {
    if (holds(value.type, [](ElementType element) { return element == ElementType::String; })) {
        view_ = withStrings_.emplace(value).view();
        return;
    }
    if (view_.data == nullptr || view_.type != value.type) {
        bytes_ = AlignedBytes(bytesOf(value.type));
        view_ = {value.type, bytes_.data()};
    }
    std::copy_n(value.data, bytes_.size(), bytes_.data());
}

LoopRunner::LoopRunner(const Graph& graph, const Analysis& analysis, const NodeContext& loop,
                       std::shared_ptr<PlanContext> context)
    : id_(loop.node().id),
      context_(std::move(context)),
      ports_(bodyOf(graph, id_)),
      body_(extractBody(graph, loop, ports_)),
      carried_(carriedCount(loop.node())),
      next_(carried_.size()) {
    for (int index = 0; index < std::ssize(carried_); ++index)
        initial_.push_back({loop.type(firstCarriedPort + index)});
    for (const NodeId output : ports_.outputs | std::views::drop(1 + carried_.size()))
        collected_.push_back({emptyCollection(graph, analysis, graph.node(output))});
    std::ranges::copy_if(graph.childrenOf(id_), std::back_inserter(innerOutputs_),
                         [&](NodeId child) { return graph.node(child).is(own::output); });
}

void LoopRunner::compileFirstIteration() {
    planFor([this](std::size_t index) -> const TensorType& { return initial_[index].type; });
}

Plan& LoopRunner::planFor(const std::function<const TensorType&(std::size_t)>& typeAt) {
    const auto types =
        std::views::iota(std::size_t{0}, carried_.size()) | std::views::transform(std::cref(typeAt));
    const auto cached = std::ranges::find_if(
        plans_, [&](const auto& entry) { return std::ranges::equal(entry.first, types); });
    if (cached != plans_.end()) {
        plans_.splice(plans_.begin(), plans_, cached);
        return *plans_.front().second;
    }
    Graph body = body_;
    for (std::size_t index = 0; index < carried_.size(); ++index) {
        if (const NodeId input = ports_.inputs[firstCarriedPort + index]; body.contains(input))
            fixInputType(body, input, typeAt(index));
    }
    requireNoErrors(body, analyze(body, context_->registry));
    if (context_->backend)
        optimize(body, context_->registry, context_->optimisations, context_->isUnfused,
                 context_->arithmetic);
    plans_.emplace_front(std::vector<TensorType>(), std::make_unique<Plan>(body, context_, id_));
    std::ranges::copy(types, std::back_inserter(plans_.front().first));
    plans_.resize(std::min(plans_.size(), maxCachedBodies));
    return *plans_.front().second;
}

void LoopRunner::run(std::span<const std::byte* const> inputs, RunTrace* trace) {
    const auto inputAt = [&](std::size_t port) { return port < inputs.size() ? inputs[port] : nullptr; };
    const std::int64_t limit = inputAt(tripLimitPort)
                                   ? *reinterpret_cast<const std::int64_t*>(inputs[tripLimitPort])
                                   : std::numeric_limits<std::int64_t>::max();
    for (std::size_t index = 0; index < carried_.size(); ++index) {
        initial_[index].data = inputs[firstCarriedPort + index];
        carried_[index].assign(initial_[index]);
    }
    for (Collected& collected : collected_)
        collected.iterations.clear();
    totals_.clear();

    std::int64_t iterations = 0;
    bool goesOn = !inputAt(loopConditionPort) || *inputs[loopConditionPort] != std::byte{0};
    for (; goesOn && iterations < limit; ++iterations)
        goesOn = runIteration(iterations, inputs, trace);

    for (std::size_t index = 0; index < collected_.size(); ++index)
        stack(collected_[index], ports_.outputs[1 + carried_.size() + index]);
    if (trace) {
        trace->append(totals_);
        trace->loops.push_back({id_, 1, iterations});
    }
}

bool LoopRunner::runIteration(std::int64_t iteration, std::span<const std::byte* const> inputs,
                              RunTrace* trace) {
    constexpr std::byte isRunning{1};
    Plan& plan =
        planFor([this](std::size_t index) -> const TensorType& { return carried_[index].view().type; });
    plan.setInput(ports_.inputs[tripLimitPort], reinterpret_cast<const std::byte*>(&iteration));
    plan.setInput(ports_.inputs[loopConditionPort], &isRunning);
    for (std::size_t port = firstCarriedPort; port < ports_.inputs.size(); ++port) {
        const std::size_t index = port - firstCarriedPort;
        plan.setInput(ports_.inputs[port],
                      index < carried_.size() ? carried_[index].view().data : inputs[port]);
    }
    iterationTrace_.clear();
    if (context_->observer)
        context_->observer->iterationBegan(id_);
    plan.run(trace ? &iterationTrace_ : nullptr);
    if (trace)
        addToTotals(iterationTrace_);

    for (const NodeId output : innerOutputs_) {
        if (const TensorView* value = plan.findOutput(output))
            context_->innerOutputs.insert_or_assign(output, Tensor(*value));
    }
    for (std::size_t index = 0; index < collected_.size(); ++index)
        collected_[index].iterations.emplace_back(plan.output(ports_.outputs[1 + carried_.size() + index]));
    // Results may point at the strings of this iteration's carried values, so those are kept until all
    // results are copied.
    for (std::size_t index = 0; index < carried_.size(); ++index)
        next_[index].assign(plan.output(ports_.outputs[1 + index]));
    carried_.swap(next_);

    const TensorView& condition = plan.output(ports_.outputs[0]);
    if (condition.type.element != ElementType::Bool ||
        !std::ranges::all_of(condition.type.shape, [](const Dim& dim) { return dim.size() == 1; }))
        fail("its condition must be one bool, not {}", toString(condition.type));
    return *condition.data != std::byte{0};
}

void LoopRunner::addToTotals(const RunTrace& iteration) {
    indexInTotals_.resize(context_->steps.size());
    for (const StepTime& time : iteration.steps) {
        std::size_t& place = indexInTotals_[time.step];
        if (place >= totals_.steps.size() || totals_.steps[place].step != time.step) {
            place = totals_.steps.size();
            totals_.steps.push_back({time.step, 0, 0});
        }
        totals_.steps[place].durationNs += time.durationNs;
        totals_.steps[place].calls += time.calls;
    }
    for (const Branch& branch : iteration.branches) {
        const auto same = std::ranges::find_if(totals_.branches, [&](const Branch& total) {
            return total.node == branch.node && total.port == branch.port;
        });
        if (same == totals_.branches.end())
            totals_.branches.push_back(branch);
        else
            same->count += branch.count;
    }
    for (const LoopCount& inner : iteration.loops) {
        const auto same = std::ranges::find(totals_.loops, inner.node, &LoopCount::node);
        if (same == totals_.loops.end())
            totals_.loops.push_back(inner);
        else
            *same = {inner.node, same->starts + inner.starts, same->iterations + inner.iterations};
    }
}

void LoopRunner::stack(Collected& collected, NodeId output) const {
    TensorType type = collected.whenEmpty;
    if (!collected.iterations.empty()) {
        type = collected.iterations[0].type();
        type.shape.insert(type.shape.begin(), std::ssize(collected.iterations));
    }
    collected.stacked = Tensor(type, [&](std::byte* data) {
        for (const Tensor& iteration : collected.iterations) {
            if (iteration.type() != collected.iterations[0].type() || type.isTable())
                fail("{} is collected from each iteration, so it must be a tensor that keeps its shape; it "
                     "was {} "
                     "and {}",
                     context_->names.at(output), toString(collected.iterations[0].type()),
                     toString(iteration.type()));
            data = std::ranges::copy(iteration.bytes(), data).out;
        }
    });
    collected.view = collected.stacked.view();
}

const TensorView& LoopRunner::result(std::size_t port) const {
    return port < carried_.size() ? carried_[port].view() : collected_[port - carried_.size()].view;
}

PlanMemory LoopRunner::memory() const {
    PlanMemory memory;
    for (const auto& [types, plan] : plans_)
        memory += plan->memory();
    return memory;
}

} // namespace ty
