#include "app/python/runner.h"

#include <algorithm>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

namespace tensoryard::python {

Runner::Call::Call(const Model& model) : context(model) {
    // Copying a smaller result is quicker than moving the plan's addresses to new memory.
    constexpr std::size_t leastBytesUncopied = 4096;
    context.setOutputAllocator([this](std::size_t bytes) {
        return bytes < leastBytesUncopied ? nullptr : allocated.emplace_back(allocateResult(bytes)).get();
    });
}

Runner::Runner(std::shared_ptr<const Model> model, bool isExact, bool records)
    : model_(std::move(model)), isExact_(isExact), records_(records), outputs_(model_->outputs()) {
    for (const Port& port : model_->inputPorts()) {
        inputTypes_[port.name] = port.type;
        requiredInputs_ += port.hasDefault ? 0 : 1;
    }
}

std::unique_ptr<Runner::Call> Runner::borrowCall() {
    if (idle_.empty()) {
        auto call = std::make_unique<Call>(*model_);
        if (records_)
            call->context.startRecording();
        return call;
    }
    std::unique_ptr<Call> call = std::move(idle_.back());
    idle_.pop_back();
    return call;
}

void Runner::giveBack(std::unique_ptr<Call> call) {
    call->context.clearInputs();
    for (const auto& [name, array] : call->boundOutputs)
        call->context.setOutputMemory(name, {});
    call->inputs.clear();
    call->boundOutputs.clear();
    call->allocated.clear();
    idle_.push_back(std::move(call));
}

bool Runner::takeInputs(Call& call, nb::handle inputs) const {
    if (!nb::isinstance<nb::dict>(inputs) || nb::len(inputs) < requiredInputs_)
        return false;
    for (const auto [key, value] : nb::borrow<nb::dict>(inputs)) {
        std::string_view name;
        if (!nb::try_cast(key, name))
            return false;
        if (nb::isinstance<Tensor>(value)) {
            call.context.setInputTensor(name, nb::cast<const Tensor&>(value));
            continue;
        }
        Array& array = call.inputs.emplace_back();
        const std::optional<TensorView> view = borrowArray(value, array) ? viewOf(array) : std::nullopt;
        const auto stated = inputTypes_.find(name);
        if (!view || stated == inputTypes_.end() || (isExact_ && stated->second != view->type))
            return false;
        call.context.setInput(name, *view);
    }
    return true;
}

void Runner::bindOutputs(Call& call, nb::handle memory) {
    for (const auto [key, value] : nb::cast<nb::dict>(memory)) {
        const auto name = nb::cast<std::string_view>(key);
        const auto array = nb::cast<WritableArray>(value, false);
        call.context.setOutputMemory(name, {static_cast<std::byte*>(array.data()), array.nbytes()});
        call.boundOutputs.emplace_back(name, array);
    }
}

nb::object Runner::takeOutput(Call& call, std::string_view name) const {
    const std::string_view type = call.context.outputType(name);
    if (isExact_ && type.starts_with("f8")) {
        const TensorView view = call.context.output(name);
        return numpyArrayOf({"u8", view.shape, view.bytes});
    }
    if (!numpyHas(type))
        return type == "none" ? nb::none() : pythonValueOf(call.context.outputCopy(name));
    const TensorView view = call.context.output(name);
    // The caller has the values of a bound output, and needs only their shape.
    if (std::ranges::any_of(call.boundOutputs, [&](const auto& bound) { return bound.first == name; }))
        return nb::tuple(nb::cast(Shape(view.shape.begin(), view.shape.end())));
    const auto own = std::ranges::find(call.allocated, view.bytes.data(), &ResultMemory::get);
    return numpyArrayOf(view, own == call.allocated.end() ? nullptr : std::move(*own));
}

nb::object Runner::runWith(Call& call, nb::handle names, nb::handle check) const {
    withoutGil([&] { call.context.run(); }, check);
    nb::list results;
    if (names.is_none()) {
        for (const std::string& name : outputs_)
            results.append(takeOutput(call, name));
    } else {
        for (const nb::handle name : names)
            results.append(takeOutput(call, nb::cast<std::string_view>(name)));
    }
    return results;
}

nb::object Runner::run(nb::handle inputs, nb::handle names, nb::handle check, nb::handle memory) {
    struct Loan {
        Runner& runner;
        std::unique_ptr<Call> call = runner.borrowCall();
        ~Loan() { runner.giveBack(std::move(call)); }
    };
    const Loan loan{*this};
    if (!takeInputs(*loan.call, inputs))
        return nb::none();
    if (!memory.is_none())
        bindOutputs(*loan.call, memory);
    return runWith(*loan.call, names, check);
}

Recording Runner::recording() const {
    if (idle_.empty())
        throw Error("no run has been timed");
    return idle_.front()->context.recording();
}

} // namespace tensoryard::python
