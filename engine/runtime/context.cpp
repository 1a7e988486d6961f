#include "engine/runtime/context.h"

#include "engine/analysis/control_flow.h"
#include "engine/core/interruption.h"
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
    const Section& own = program_->sections()[section];
    for (const std::size_t count : own.rowCounts)
        key_.push_back(rowCounts_[count]);
    // The first section imports every input. Another may have their symbols in the types that it expects.
    const bool expectsTypes =
        section > 0 && !program_->rowCounts().empty() &&
        std::ranges::any_of(own.imports, [](const CrossingUse& use) { return use.expected; });
    for (const ValueRef input : std::span(values_).first(expectsTypes ? program_->inputs().size() : 0))
        appendType(key_, *input.type);
    for (const CrossingUse& import : own.imports) {
        if (import.expected)
            continue;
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

/// Parts are listed as they first run, so that a step's row follows those of the steps that it reads.
void Context::listSteps(Plan& plan, Plan::Part& part) {
    if (part.isListed)
        return;
    const Stopwatch clock;
    const std::int64_t beforeNs = shared_.bindings.totalNs;
    for (const std::size_t late : plan.lateImports)
        plan.buffers[late].writer = writers_[plan.buffers[late].import.value_or(0)];
    std::array<int, 2> ordinals{}; // Of a chain's main steps, and of its helpers.
    const ProgramNode* previous = nullptr;
    for (Plan::Step& step : plan.stepsOf(part)) {
        if (std::exchange(previous, step.chain.front()) != step.chain.front())
            ordinals = {};
        const int ordinal = ordinals[step.isHelper() ? 1 : 0]++;
        // Binding a Loop's body here lists its steps just before the Loop's own.
        if (step.listBody && !shared_.steps.has(*program_, step, ordinal))
            step.listBody();
        step.row = shared_.steps.rowOf(*program_, plan, step, ordinal);
        for (std::int64_t result = 0; const Slot& slot : step.draft.writes) {
            Plan::Buffer& buffer = plan.buffers[slot.buffer];
            if (buffer.isWrittenInParts && buffer.writer)
                buffer.earlierWriters.push_back(*buffer.writer);
            buffer.writer = {step.row, result++};
        }
    }
    part.isListed = true;
    shared_.bindings.totalNs = beforeNs + clock.elapsedNs();
}

void Context::placeBuffers(Plan& plan, std::byte* arena) const {
    bool hasMoved = false;
    for (Plan::Buffer& buffer : plan.buffers) {
        if (buffer.constant || buffer.variable || buffer.isLate)
            continue;
        const std::byte* address = buffer.import ? values_[*buffer.import].data : arena + buffer.offset;
        if (buffer.output) {
            const auto given = std::ranges::find(outputMemory_, buffer.output, &OutputMemory::crossing);
            if (given != outputMemory_.end() && canHold(given->memory, buffer.life.bytes, buffer.element))
                address = given->memory.data();
            else if (const std::byte* allocated = allocator_ ? allocator_(buffer.life.bytes) : nullptr)
                address = allocated;
        }
        hasMoved = std::exchange(buffer.address, address) != address || hasMoved;
    }
    if (hasMoved)
        plan.resolveAddresses(plan.steps);
}

void Context::runSteps(std::span<const Plan::Step> steps) {
    InterruptionScope* const interruption = InterruptionScope::current();
    const Stopwatch clock;
    std::int64_t lastNs = 0;
    for (const Plan::Step& step : steps) {
        if (!holds(step.needs))
            continue;
        if (interruption)
            interruption->poll();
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
            if (step.routing)
                traceBranches(step);
        }
        if (shared_.observer)
            shared_.observer->stepped(step.row);
    }
}

void Context::publish(const Plan& plan, const Plan::Export& exported) {
    const auto& [crossing, type, slot, needs] = exported;
    const Plan::Buffer* buffer = slot ? &plan.buffers[slot->buffer] : nullptr;
    values_[crossing] = {&type, slot && buffer->address ? buffer->address + slot->offset : nullptr};
    writers_[crossing] = buffer ? buffer->writer : std::nullopt;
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

void Context::beginRun() {
    std::ranges::fill(flags_, 0);
    std::ranges::fill(rowCounts_, 0);
    std::fill(values_.begin() + std::ssize(program_->inputs()), values_.end(), ValueRef());
    for (SectionState& section : sections_)
        section.isEntered = false;
}

bool Context::hasRows(const Section& section) const {
    return std::ranges::all_of(section.rowCounts,
                               [this](std::size_t count) { return rowCounts_[count] > 0; });
}

void Context::prepare() {
    beginRun();
    for (const auto [section, index] : program_->segments()) {
        if (program_->sections()[section].stage > 0 || !hasRows(program_->sections()[section]))
            continue;
        SectionState& state = sections_[section];
        Plan& plan = std::exchange(state.isEntered, true) ? *state.plan : planFor(section);
        Plan::Part& part = plan.parts[index];
        listSteps(plan, part);
        for (const Plan::Step& step : plan.stepsOf(part)) {
            for (const std::size_t count :
                 step.routing ? step.routing->rowCounts : std::vector<std::size_t>())
                rowCounts_[count] =
                    std::max<std::int64_t>(step.routing->choices / std::ssize(step.routing->flags), 1);
        }
        for (std::size_t exported = part.firstExport; exported < part.endExport; ++exported)
            publish(plan, plan.exports[exported]);
    }
    beginRun();
}

void Context::runSegment(Segment segment) {
    SectionState& state = sections_[segment.section];
    if (!state.isEntered) {
        Plan& chosen = planFor(segment.section);
        placeBuffers(chosen, state.arena.data());
        state.isEntered = true;
    }
    Plan& plan = *state.plan;
    Plan::Part& part = plan.parts[segment.index];
    listSteps(plan, part);
    for (const std::size_t late : plan.lateImports)
        plan.buffers[late].address = values_[plan.buffers[late].import.value_or(0)].data;
    if (!plan.lateImports.empty())
        plan.resolveAddresses(plan.stepsOf(part));
    runSteps(plan.stepsOf(part));
    for (std::size_t exported = part.firstExport; exported < part.endExport; ++exported) {
        if (holds(plan.exports[exported].needs))
            publish(plan, plan.exports[exported]);
    }
}

void Context::run(RunTrace* trace) {
    pollInterruption(); // A Loop's body may have no steps.
    trace_ = trace;
    beginRun();
    if (ownShared_)
        shared_.innerOutputs.clear();
    for (const Segment segment : program_->segments()) {
        if (hasRows(program_->sections()[segment.section]))
            runSegment(segment);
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

void Context::describeLatestPlans(std::vector<StepInfo>& steps) const {
    for (const SectionState& section : sections_) {
        for (const Plan::Part& part :
             section.plan ? std::span(section.plan->parts) : std::span<Plan::Part>()) {
            for (const Plan::Step& step :
                 part.isListed ? section.plan->stepsOf(part) : std::span<Plan::Step>())
                steps[step.row] = shared_.steps.describe(*program_, *section.plan, step);
        }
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
