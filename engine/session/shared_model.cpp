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
      outputMemory_(model_->outputs().size()) {}

/// Returns whether the present program suits them.
bool ModelContext::takeValues() {
    for (std::size_t index = 0; index < given_.size(); ++index) {
        const Node& input = *model_->inputs()[index];
        const ValueRef value = values_[index] = given_[index];
        if (!value)
            continue;
        if (!value.type->isTable() && !value.type->isNone() && value.type->element != statedElement(input)) {
            values_[index] = ValueRef::to(converted_[index].emplace(withErrorContext(
                interfaceName(input), [&] { return adaptedToInput(value.toTensor(), input); })));
        }
        for (const std::span<std::byte> memory : outputMemory_) {
            if (overlaps(memory, {value.data, bytesOf(*value.type)}))
                fail("the input '{}' shares memory with an output", interfaceName(input));
        }
    }
    if (!context_ || !hasSameInputsGiven(*compiled_, values_))
        return false;
    giveInputs(*context_, *model_, *compiled_, values_);
    return context_->acceptsInputs();
}

void ModelContext::run() {
    hasOutputs_ = false;
    const cpu::ThreadLimit limit(model_->threads());
    if (!takeValues()) {
        compiled_ = model_->compiledFor(values_);
        context_ = std::make_unique<Context>(compiled_->program);
        giveInputs(*context_, *model_, *compiled_, values_);
    }
    for (std::size_t index = 0; index < outputMemory_.size(); ++index) {
        const Node& output = *model_->outputs()[index];
        if (std::ranges::any_of(std::span(outputMemory_).first(index), [&](std::span<std::byte> other) {
                return overlaps(other, outputMemory_[index]);
            }))
            fail("the output '{}' shares memory with another", interfaceName(output));
        context_->setOutputMemory(output.id, outputMemory_[index]);
    }
    context_->run(nullptr);
    hasOutputs_ = true;
}

ValueRef ModelContext::output(std::size_t index) const {
    const Node& node = *model_->outputs().at(index);
    if (!hasOutputs_)
        fail("{}: this output has no value, because no run has finished", interfaceName(node));
    return context_->output(node.id);
}

} // namespace ty
