#include "engine/runtime/context.h"

#include "engine/analysis/control_flow.h"
#include "engine/core/os/memory_limit.h"
#include "engine/core/stopwatch.h"
#include "engine/runtime/loop_runner.h"
#include "engine/runtime/plan_builder.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace ty {
namespace {

void appendType(PlanKey& key, const TensorType& type) {
    key.push_back(static_cast<std::int64_t>(type.element) * (maxRank + 1) + type.rank());
    for (const Dim& dim : type.shape)
        key.push_back(dim.size());
    for (const TensorType& entry : type.entries)
        appendType(key, entry);
}

void appendContents(PlanKey& key, ValueRef value) {
    const std::size_t start = key.size();
    const std::size_t bytes = bytesOf(*value.type);
    key.resize(start + (bytes + sizeof(std::int64_t) - 1) / sizeof(std::int64_t));
    std::copy_n(value.data, bytes, reinterpret_cast<std::byte*>(key.data() + start));
}

/// Memory that is not aligned for its elements gets a copy instead.
bool canHold(std::span<const std::byte> memory, std::size_t bytes, ElementType element) {
    return !memory.empty() && memory.size() >= bytes &&
           reinterpret_cast<std::uintptr_t>(memory.data()) % bytesOf(element) == 0;
}

/// Leaves room to spare once it has had to grow, since fresh pages are slow and sizes often creep upwards.
void growTo(AlignedBytes& memory, std::size_t bytes) {
    constexpr std::size_t mostSpareBytes = std::size_t{64} << 20U;
    if (memory.data() && memory.size() >= bytes)
        return;
    const std::size_t spare = memory.size() == 0 ? 0 : std::min(bytes / 2, mostSpareBytes);
    memory = {};
    memory = AlignedBytes(bytes + spare);
}

} // namespace

Context::Context(std::shared_ptr<const Program> program, std::size_t cacheBytes)
    : program_(std::move(program)), ownShared_(std::make_unique<Shared>(cacheBytes)), shared_(*ownShared_) {}

Context::Context(std::shared_ptr<const Program> program, Context& outer)
    : program_(std::move(program)), shared_(outer.shared_) {}

Context::~Context() = default;

void Context::setInput(NodeId input, ValueRef value) {
    if (const std::optional<std::size_t> crossing = program_->crossingOf(input))
        values_[*crossing] = value;
}

void Context::setOutputMemory(NodeId output, std::span<std::byte> memory) {

    const auto same = std::ranges::find(outputMemory_, output, &OutputMemory::output);
    if (same != outputMemory_.end())
        same->memory = memory;
    else if (!memory.empty())
        outputMemory_.push_back({output, program_->crossingOf(output), memory});
}

bool Context::holds(const Flags& needs) const {
    return std::ranges::all_of(needs, [this](std::size_t flag) { return flags_[flag] != 0; });
}

Plan& Context::planFor(std::size_t section) {
    key_.assign({id_, static_cast<std::int64_t>(section)});
    for (const CrossingUse& import : program_->sections()[section].imports) {
        const ValueRef value = values_[import.crossing];
        if (value)
            appendType(key_, *value.type);
        else
            key_.push_back(-1);
        if (value && import.decidesSizes)
            appendContents(key_, value);
    }
    SectionState& state = sections_[section];
    if (!state.plan || state.key != key_) {
        std::shared_ptr<Plan> plan = shared_.plans.find(key_);
        if (!plan) {
            plan = bind(section);
            shared_.plans.add(key_, plan);
        }
        state.plan = std::move(plan);
        state.key = key_;
    }
    growTo(state.arena, state.plan->arenaBytes);
    growTo(shared_.scratchpad, state.plan->scratchpadBytes);
    return *state.plan;
}

std::shared_ptr<Plan> Context::bind(std::size_t section) {
    const Stopwatch clock;
    const std::int64_t beforeNs = shared_.bindings.totalNs;
    if (const std::optional<std::size_t> misfit = program_->inputTypes().findMisfit(values_)) {
        const std::string& name = interfaceName(program_->graph().node(program_->inputs()[*misfit]));
        const std::optional<TensorType>& expected = program_->inputTypes().types()[*misfit];
        if (!values_[*misfit] || !expected)
            fail("the input '{}' was not given", name);
        fail("{}: expected {}, got {}", name, toString(*expected), toString(*values_[*misfit].type));
    }
    std::shared_ptr<Plan> plan = PlanBuilder::build(*this, section);
    if (plan->arenaBytes > sections_[section].arena.size())
        requireMemory(plan->arenaBytes - sections_[section].arena.size() + plan->scratchpadBytes, "a run");
    shared_.bindings = {shared_.bindings.count + 1, beforeNs + clock.elapsedNs()};
    return plan;
}

void Context::placeBuffers(Plan& plan, std::byte* arena) const {
    bool hasMoved = false;
    for (Plan::Buffer& buffer : plan.buffers) {
        if (buffer.constant || buffer.variable)
            continue;
        const std::byte* address = buffer.import ? values_[*buffer.import].data : arena + buffer.offset;
        if (buffer.output) {
            const auto given = std::ranges::find(outputMemory_, buffer.output, &OutputMemory::crossing);
            if (given != outputMemory_.end() && canHold(given->memory, buffer.life.bytes, buffer.element))
                address = given->memory.data();
        }
        hasMoved = std::exchange(buffer.address, address) != address || hasMoved;
    }
    if (hasMoved)
        plan.resolveAddresses();
}

void Context::runSteps(Plan& plan) {
    const Stopwatch clock;
    std::int64_t lastNs = 0;
    for (const Plan::Step& step : plan.steps) {
        if (!holds(step.needs))
            continue;
        const std::size_t firstInner = trace_ ? trace_->steps.size() : 0;
        try {
            step.draft.run(step.addresses, shared_.scratchpad.data());
        } catch (const NodeError&) {
            throw; // It is from a Loop's body, and names its node already.
        } catch (const Error& error) {
            throw NodeError(step.leader(), std::format("{}: {}", program_->settings().names.at(step.leader()),
                                                       error.what()));
        }
        if (trace_) {
            // One reading ends a step and starts the next, so no time falls between steps.
            const std::int64_t nowNs = clock.elapsedNs();
            trace_->addStep({step.row, nowNs - std::exchange(lastNs, nowNs), 1, step.flops, step.bytes},
                            firstInner);
            if (step.branchFlag)
                trace_->branches.push_back({step.chain.front()->node->id, flags_[*step.branchFlag]});
        }
        if (shared_.observer)
            shared_.observer->stepped(step.row);
    }
}

void Context::publishExports(const Plan& plan) {
    for (const auto& [crossing, type, slot, needs] : plan.exports) {
        if (!holds(needs))
            continue;
        const Plan::Buffer* buffer = slot ? &plan.buffers[slot->buffer] : nullptr;
        values_[crossing] = {&type, slot ? buffer->address + slot->offset : nullptr};
        writers_[crossing] = buffer ? buffer->writer : std::nullopt;
    }
}

void Context::copyToOutputMemory() {
    for (const auto& [output, crossing, memory] : outputMemory_) {
        const ValueRef value = memory.empty() ? ValueRef() : findOutput(output);
        if (!value || value.data == memory.data())
            continue;
        const std::size_t bytes = bytesOf(*value.type);
        if (bytes > memory.size())
            fail("{} is {}, which takes {} bytes, but the memory given for it has {}",
                 interfaceName(program_->graph().node(output)), toString(*value.type), bytes, memory.size());
        std::copy_n(value.data, bytes, memory.data());
    }
}

void Context::run(RunTrace* trace) {
    trace_ = trace;
    std::ranges::fill(flags_, 0);
    std::fill(values_.begin() + std::ssize(program_->inputs()), values_.end(), ValueRef());
    if (ownShared_)
        shared_.innerOutputs.clear();
    for (sectionsRun_ = 0; sectionsRun_ < sections_.size(); ++sectionsRun_) {
        Plan& plan = planFor(sectionsRun_);
        placeBuffers(plan, sections_[sectionsRun_].arena.data());
        runSteps(plan);
        publishExports(plan);
    }
    copyToOutputMemory();
}

ValueRef Context::findOutput(NodeId output) const {
    const std::optional<std::size_t> crossing = program_->crossingOf(output);
    if (!crossing) {
        const auto inner = shared_.innerOutputs.find(output);
        return inner == shared_.innerOutputs.end() ? ValueRef() : ValueRef::to(inner->second);
    }
    const auto isMet = [this](const Condition& condition) {
        return flags_[program_->flagOf(condition)] != 0;
    };
    return std::ranges::all_of(program_->nodeOf(output).facts->guard, isMet) ? values_[*crossing]
                                                                             : ValueRef();
}

ValueRef Context::output(NodeId output) const {
    if (const ValueRef value = findOutput(output))
        return value;
    const Graph& graph = program_->graph();
    if (const Node& node = graph.node(output); node.parent != topLevel)
        fail("{}: it got no value in any iteration of {}", interfaceName(node), graph.node(node.parent).name);
    for (const Condition& condition : program_->nodeOf(output).facts->guard) {
        if (flags_[program_->flagOf(condition)] == 0)
            fail("{}: this output got no value, because {} did not take the branch that leads to it",
                 program_->settings().names.at(output), deciderOf(graph, output, condition).name);
    }
    fail("{}: this output has no value, because no run has finished", program_->settings().names.at(output));
}

Route Context::route() const {
    Route route;
    std::vector<bool> isTold(flags_.size()); // Switches that share a predicate share its flags.
    for (const SectionState& section : std::span(sections_).first(sectionsRun_)) {
        for (const std::size_t index : section.plan->switchSteps) {
            const Plan::Step& step = section.plan->steps[index];
            if (step.branchFlag && holds(step.needs) && !isTold[*step.branchFlag]) {
                isTold[*step.branchFlag] = true;
                route.push_back({step.chain.front()->node->id, flags_[*step.branchFlag]});
            }
        }
    }
    return route;
}

void Context::describeLatestPlans(std::vector<StepInfo>& steps) const {
    for (const SectionState& section : sections_) {
        for (const Plan::Step& step : section.plan ? std::span(section.plan->steps) : std::span<Plan::Step>())
            steps[step.row] = shared_.steps.describe(*program_, *section.plan, step);
    }
    for (const auto& loop : loops_ | std::views::values) {
        for (const auto& body : loop->contexts())
            body->describeLatestPlans(steps);
    }
}

std::vector<StepInfo> Context::stepsOfLatestRun() const {
    std::vector<StepInfo> latest = steps();
    describeLatestPlans(latest);
    return latest;
}

PlanMemory Context::memory() const {
    PlanMemory memory{.scratchpadBytes = ownShared_ ? shared_.scratchpad.size() : 0};
    std::set<const std::byte*> counted;
    for (const SectionState& section : sections_) {
        if (!section.plan)
            continue;
        memory += {.arenaBytes = section.arena.size(), .weightBytes = section.plan->variableBytes};
        for (const Plan::Buffer& buffer : section.plan->buffers) {
            if (buffer.constant && counted.insert(buffer.address).second)
                memory.weightBytes += buffer.constant->bytes().size();
        }
    }
    for (const auto& loop : loops_ | std::views::values) {
        for (const auto& body : loop->contexts())
            memory += body->memory();
    }
    return memory;
}

} // namespace ty
