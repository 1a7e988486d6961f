#include "engine/session/shared_model.h"

#include "engine/backends/cpu/device.h"
#include "engine/backends/cpu/threads.h"
#include "engine/core/os/process_limits.h"

#include <algorithm>

namespace ty {
namespace {

/// Only tables of other lengths, absent optionals and other ranks need more than one.
constexpr std::size_t mostProgramsKept = 4;

bool hasSameInputsGiven(const SharedModel::Compiled& compiled, std::span<const ValueRef> values) {
    return std::ranges::equal(compiled.isGiven, values, {}, {},
                              [](ValueRef value) { return static_cast<bool>(value); });
}

void giveInputs(Context& context, const SharedModel& model, const SharedModel::Compiled& compiled,
                std::span<const ValueRef> values) {
    for (std::size_t index = 0; index < values.size(); ++index)
        context.setInput(model.inputs()[index]->id, values[index]);
    for (const auto& [id, tensor] : compiled.defaults)
        context.setInput(id, ValueRef::to(tensor));
}

bool overlaps(std::span<const std::byte> a, std::span<const std::byte> b) {
    return !a.empty() && !b.empty() && std::less()(a.data(), b.data() + b.size()) &&
           std::less()(b.data(), a.data() + a.size());
}

} // namespace

SharedModel::SharedModel(Graph graph, const RunSettings& settings)
    : graph_(std::move(graph)),
      options_{.settings = settings,
               .keepsSizesOpen = true,
               .sharesProgram = true,
               .sharedBackend = cpu::makeBackend()},
      inputs_(graph_.nodesOf(own::input)),
      outputs_(graph_.nodesOf(own::output)) {
    if (settings.threads == 0)
        options_.settings.threads = defaultThreads();
}

Session SharedModel::openSession(NamedInputs inputs) const {
    SessionOptions options = options_;
    options.inputs.tensors = std::move(inputs);
    return {graph_, options};
}

std::shared_ptr<const SharedModel::Compiled>
SharedModel::compiledFor(std::span<const ValueRef> values) const {
    const std::scoped_lock lock(mutex_);
    for (const std::shared_ptr<const Compiled>& compiled : compiled_) {
        Context probe(compiled->program);
        giveInputs(probe, *this, *compiled, values);
        if (hasSameInputsGiven(*compiled, values) && probe.acceptsInputs())
            return compiled;
    }
    NamedInputs given;
    Compiled compiled;
    for (std::size_t index = 0; index < values.size(); ++index) {
        const Node& input = *inputs_[index];
        if (values[index])
            given[interfaceName(input)] = values[index].toTensor();
        else if (!input.hasInput(0))
            fail("the input '{}' was not given", interfaceName(input));
        compiled.isGiven.push_back(static_cast<bool>(values[index]));
    }
    const Session session = openSession(given);
    compiled.program = session.program();
    compiled.conditions = session.conditions();
    for (const auto& [id, tensor] : session.feed().samples.front()) {
        if (!given.contains(interfaceName(graph_.node(id))))
            compiled.defaults.emplace(id, tensor);
    }
    compiled_.push_front(std::make_shared<const Compiled>(std::move(compiled)));
    compiled_.resize(std::min(compiled_.size(), mostProgramsKept));
    return compiled_.front();
}

ModelContext::ModelContext(std::shared_ptr<const SharedModel> model)
    : model_(std::move(model)),
      given_(model_->inputs().size()),
      converted_(given_.size()),
      values_(given_.size()),
      outputMemory_(model_->outputs().size()) {
    for (const Node* input : model_->inputs())
        statedElements_.push_back(statedElement(*input));
}

void ModelContext::setOutputAllocator(OutputAllocator allocator) {
    allocator_ = std::move(allocator);
    if (context_)
        context_->setOutputAllocator(allocator_);
}

/// Returns whether the present program suits them.
bool ModelContext::takeValues() {
    for (std::size_t index = 0; index < given_.size(); ++index) {
        const Node& input = *model_->inputs()[index];
        const ValueRef value = values_[index] = given_[index];
        if (!value)
            continue;
        if (!value.type->isTable() && !value.type->isNone() &&
            value.type->element != statedElements_[index]) {
            values_[index] = ValueRef::to(converted_[index].emplace(withErrorContext(
                interfaceName(input), [&] { return adaptedToInput(value.toTensor(), input); })));
        }
        for (const std::span<std::byte> memory : outputMemory_) {
            if (!memory.empty() && overlaps(memory, {value.data, bytesOf(*value.type)}))
                fail("the input '{}' shares memory with an output", interfaceName(input));
        }
    }
    if (!context_ || !hasSameInputsGiven(*compiled_, values_))
        return false;
    giveInputs(*context_, *model_, *compiled_, values_);
    return context_->acceptsInputs();
}

bool ModelContext::prepare() {
    hasOutputs_ = false;
    if (takeValues())
        return false;
    const cpu::ThreadLimit limit(model_->threads());
    compiled_ = model_->compiledFor(values_);
    context_ = std::make_unique<Context>(compiled_->program);
    context_->setOutputAllocator(allocator_);
    giveInputs(*context_, *model_, *compiled_, values_);
    return true;
}

void ModelContext::runPrepared(RunTrace* trace) {
    const cpu::ThreadLimit limit(model_->threads());
    for (std::size_t index = 0; index < outputMemory_.size(); ++index) {
        const Node& output = *model_->outputs()[index];
        const std::span<std::byte> memory = outputMemory_[index];
        const auto sharesMemory = [&](std::span<std::byte> other) { return overlaps(other, memory); };
        if (!memory.empty() && std::ranges::any_of(std::span(outputMemory_).first(index), sharesMemory))
            fail("the output '{}' shares memory with another", interfaceName(output));
        context_->setOutputMemory(output.id, memory);
    }
    context_->run(trace);
    hasOutputs_ = true;
}

void ModelContext::run() {
    prepare();
    runPrepared(nullptr);
}

void ModelContext::forEachInput(const std::function<void(const Node&, ValueRef)>& visit) const {
    for (std::size_t index = 0; index < given_.size(); ++index) {
        if (given_[index])
            visit(*model_->inputs()[index], given_[index]);
    }
}

RunConditions ModelContext::conditions() const {
    RunConditions conditions = compiled_->conditions;
    conditions.memory = context_->memory();
    return conditions;
}

bool ModelContext::hasOutput(std::size_t index) const {
    return hasOutputs_ && context_->findOutput(model_->outputs().at(index)->id);
}

ValueRef ModelContext::output(std::size_t index) const {
    const Node& node = *model_->outputs().at(index);
    if (!hasOutputs_)
        fail("{}: this output has no value, because no run has finished", interfaceName(node));
    return context_->output(node.id);
}

} // namespace ty
