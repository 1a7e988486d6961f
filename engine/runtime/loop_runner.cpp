#include "engine/runtime/loop_runner.h"

#include <algorithm>

namespace ty {
namespace {

const TensorType counterType{ElementType::I64};
const TensorType conditionType{ElementType::Bool};
constexpr std::byte isRunning{1};

} // namespace

LoopRunner::LoopRunner(const LoopBody& body, Context& outer, const LoopRunner* forward)
    : body_(body),
      outer_(outer),
      forward_(forward),
      values_(body.inputs().size()),
      carried_(body.carried().size()),
      collected_(body.collected().size()),
      lengths_(body.entryReads().size()) {}

void LoopRunner::takeInputs(std::span<const TensorType> types, std::span<const std::byte* const> inputs) {
    std::ranges::fill(values_, ValueRef());
    values_[tripLimitPort] = {&counterType, reinterpret_cast<const std::byte*>(&iteration_)};
    values_[loopConditionPort] = {&conditionType, &isRunning};
    for (std::size_t port = firstCarriedPort; port < types.size(); ++port)
        values_[port] = {&types[port], inputs.empty() ? nullptr : inputs[port]};
}

void LoopRunner::prepare(std::span<const TensorType> types) {
    if (!body_.tableReads().empty() || !body_.entryReads().empty())
        return; // Those have no types until the Loop runs.
    takeInputs(types, {});
    for (const LoopBody::KeptRead& read : body_.keptReads())
        values_[read.input] = values_[read.modelPort];
    try {
        contextForValues().prepare();
    } catch (const Error&) {
        return; // It matters only if an iteration runs, and that meets the error again.
    }
}

Context& LoopRunner::contextForValues() {
    const auto give = [&](Context& context) -> Context& {
        for (std::size_t index = 0; index < values_.size(); ++index)
            context.setInput(body_.inputs()[index], values_[index]);
        return context;
    };
    // A program with open sizes suits the first iterations too, so after a change the latest stays in use.
    if (!contexts_.empty() && give(*contexts_.back()).acceptsInputs())
        return *contexts_.back();
    const std::shared_ptr<const Program> program = body_.programFor(values_);
    const auto same =
        std::ranges::find(contexts_, program.get(), [](const auto& own) { return &own->program(); });
    if (same != contexts_.end()) {
        std::swap(*same, contexts_.back());
    } else {
        contexts_.push_back(std::make_unique<Context>(program, outer_));
        ++outer_.shared().compilations;
    }
    return give(*contexts_.back());
}

void LoopRunner::run(std::span<const TensorType> types, std::span<const std::byte* const> inputs,
                     RunTrace* trace) {
    takeInputs(types, inputs);
    for (std::size_t index = 0; index < carried_.size(); ++index) {
        if (body_.carried()[index].appended.empty())
            carried_[index].value.assign(values_[firstCarriedPort + index]);
        else
            carried_[index].table.assign(values_[firstCarriedPort + index]);
    }
    for (StackedValues& collected : collected_)
        collected.clear();
    totals_.clear();

    if (forward_)
        runBackwards(trace);
    else
        runForwards(inputs, trace);

    for (Carried& carried : carried_)
        carried.table.finish();
    for (std::size_t index = 0; index < collected_.size(); ++index)
        collected_[index].finish(iteration_ == 0 ? body_.collectedType(index, values_) : TensorType());
    if (!trace)
        return;
    // The backward pass repeats branches and iterations that have been counted already.
    if (body_.isBackward())
        totals_.branches.clear();
    trace->append(totals_);
    if (!body_.isBackward())
        trace->loops.push_back({body_.loop(), 1, iteration_});
}

void LoopRunner::runForwards(std::span<const std::byte* const> inputs, RunTrace* trace) {
    const auto inputAt = [&](std::size_t port) { return port < inputs.size() ? inputs[port] : nullptr; };
    const std::int64_t limit = inputAt(tripLimitPort)
                                   ? *reinterpret_cast<const std::int64_t*>(inputs[tripLimitPort])
                                   : std::numeric_limits<std::int64_t>::max();
    for (Carried& carried : carried_)
        carried.kept.clear();
    bool goesOn = !inputAt(loopConditionPort) || *inputs[loopConditionPort] != std::byte{0};
    for (iteration_ = 0; goesOn && iteration_ < limit; ++iteration_) {
        for (std::size_t index = 0; index < carried_.size(); ++index) {
            if (body_.carried()[index].isKept)
                carried_[index].kept.append(carried_[index].value.get());
        }
        goesOn = runIteration(trace);
    }
}

void LoopRunner::runBackwards(RunTrace* trace) {
    // The steps add to the runner's own copy of a total, never to the Loop's input.
    for (std::size_t index = 0; index < carried_.size(); ++index)
        values_[firstCarriedPort + index] = carried_[index].value.get();
    for (const LoopBody::EntryRead& read : body_.entryReads())
        entryOffsets_[read.tablePort] = entryOffsets(*values_[read.tablePort].type);
    for (iteration_ = forward_->iteration_ - 1; iteration_ >= 0; --iteration_) {
        takeKeptValues();
        runIteration(trace);
    }
}

void LoopRunner::takeKeptValues() {
    for (const LoopBody::KeptRead& read : body_.keptReads())
        values_[read.input] = forward_->carried_[read.carried].kept.at(iteration_);
    for (auto length = lengths_.begin(); const LoopBody::EntryRead& read : body_.entryReads()) {
        const ValueRef table = values_[read.tablePort];
        *length = std::ssize(table.type->entries) - (forward_->iteration_ - iteration_) * read.appends;
        if (read.position) {
            const std::int64_t index = *read.position + (read.isFromEnd ? *length : 0);
            values_[read.input] = {&table.type->entries.at(index),
                                   table.data + entryOffsets_.at(read.tablePort).at(index)};
        } else {
            values_[read.input] = {&counterType, reinterpret_cast<const std::byte*>(&*length)};
        }
        ++length;
    }
}

bool LoopRunner::runIteration(RunTrace* trace) {
    for (std::size_t index = 0; index < carried_.size(); ++index) {
        if (body_.carried()[index].appended.empty())
            values_[firstCarriedPort + index] = carried_[index].value.get();
    }
    for (auto value = values_.end() - std::ssize(body_.tableReads());
         const auto& [carried, position] : body_.tableReads()) {
        const GrowingTable& table = carried_[carried].table;
        *value++ = position ? table.at(*position)
                            : ValueRef{&counterType, reinterpret_cast<const std::byte*>(&table.length())};
    }
    Context& context = contextForValues();
    for (std::size_t index = 0; index < carried_.size(); ++index) {
        if (body_.carried()[index].isInPlace)
            context.setOutputMemory(body_.carried()[index].output, carried_[index].value.memory());
    }
    iterationTrace_.clear();
    RunObserver* observer = body_.isBackward() ? nullptr : outer_.shared().observer;
    RunTrace* usual = trace ? &iterationTrace_ : nullptr;
    if (observer)
        observer->iterationBegan(body_.loop());
    context.run(observer ? observer->traceOfIteration(body_.loop(), usual) : usual);
    if (observer)
        observer->iterationEnded(body_.loop(), context);
    if (trace)
        addToTotals(iterationTrace_);
    takeResults(context);

    const ValueRef condition = context.output(body_.condition());
    if (condition.type->element != ElementType::Bool || product(condition.type->shape) != Dim(1))
        fail("its condition must be one bool, not {}", toString(*condition.type));
    return *condition.data != std::byte{0};
}

void LoopRunner::takeResults(const Context& context) {
    for (const NodeId output : body_.innerOutputs()) {
        // A reversed Loop meets the last iteration first.
        if (forward_ && outer_.shared().innerOutputs.contains(output))
            continue;
        if (const ValueRef value = context.findOutput(output))
            outer_.shared().innerOutputs.insert_or_assign(output, value.toTensor());
    }
    for (std::size_t index = 0; index < collected_.size(); ++index) {
        const NodeId output = body_.collected()[index];
        collected_[index].append(context.output(output), context.program().graph().node(output).name);
    }
    // Results may point at the strings of this iteration's carried values, so those are kept until all
    // results are copied.
    for (std::size_t index = 0; index < carried_.size(); ++index) {
        const LoopBody::Carried& carried = body_.carried()[index];
        for (const NodeId entry : carried.appended)
            carried_[index].table.append(context.output(entry));
        if (carried.appended.empty() && !carried.staysPut())
            carried_[index].next.assign(context.output(carried.output));
    }
    for (std::size_t index = 0; index < carried_.size(); ++index) {
        if (!body_.carried()[index].staysPut())
            std::swap(carried_[index].value, carried_[index].next);
    }
}

void LoopRunner::addToTotals(const RunTrace& iteration) {
    for (const StepTime& time : iteration.steps) {
        std::size_t& place = indexInTotals_[time.step];
        if (place >= totals_.steps.size() || totals_.steps[place].step != time.step) {
            place = totals_.steps.size();
            totals_.steps.push_back({time.step, 0, 0});
        }
        StepTime& total = totals_.steps[place];
        total = {time.step, total.durationNs + time.durationNs, total.calls + time.calls,
                 total.flops + time.flops, total.bytes + time.bytes};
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

ValueRef LoopRunner::result(std::size_t port) const {
    if (port >= carried_.size())
        return collected_[port - carried_.size()].get();
    return body_.carried()[port].appended.empty() ? carried_[port].value.get() : carried_[port].table.get();
}

} // namespace ty
