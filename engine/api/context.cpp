#include "engine/api/access.h"
#include "engine/report/call_recorder.h"

namespace tensoryard {

struct Context::Impl {
    std::shared_ptr<const OpenModel> open;
    ty::ModelContext context{open->shared};
    std::vector<ty::TensorType> inputTypes = std::vector<ty::TensorType>(open->inputs.names().size());
    std::vector<std::optional<ty::Tensor>> heldInputs{open->inputs.names().size()};
    std::vector<Shape> outputShapes = std::vector<Shape>(open->outputs.names().size());
    std::optional<ty::CallRecorder> recorder;

    ty::ValueRef output(std::size_t index) const {
        return translatingErrors([&] { return context.output(index); });
    }
};

Context::Context(const Model& model) : impl_(std::make_unique<Impl>(Access::of(model))) {}
Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

void Context::setInput(std::string_view name, const TensorView& values) {
    const std::size_t index = impl_->open->inputs.of(name);
    const ty::ElementType element = numberTypeNamed(values.type);
    const std::size_t bytes =
        translatingErrors([&] { return ty::elementCount(values.shape) * bytesOf(element); });
    if (bytes != values.bytes.size())
        throw Error(
            std::format("{}: its shape needs {} bytes, but there are {}", name, bytes, values.bytes.size()));
    if (reinterpret_cast<std::uintptr_t>(values.bytes.data()) % bytesOf(element) != 0)
        throw Error(std::format("{}: its memory is not aligned for {}", name, values.type));
    ty::TensorType& type = impl_->inputTypes[index];
    type.element = element;
    type.shape.assign(values.shape.begin(), values.shape.end());
    impl_->context.setInput(index, {&type, values.bytes.data()});
}

void Context::setInputTensor(std::string_view name, const Tensor& value) {
    const std::size_t index = impl_->open->inputs.of(name);
    impl_->context.setInput(index, ty::ValueRef::to(impl_->heldInputs[index].emplace(Access::of(value))));
}

void Context::clearInputs() {
    for (std::size_t index = 0; index < impl_->heldInputs.size(); ++index) {
        impl_->context.setInput(index, {});
        impl_->heldInputs[index].reset();
    }
}

void Context::setOutputMemory(std::string_view name, std::span<std::byte> memory) {
    impl_->context.setOutputMemory(impl_->open->outputs.of(name), memory);
}

void Context::setOutputAllocator(std::function<std::byte*(std::size_t)> allocate) {
    impl_->context.setOutputAllocator(std::move(allocate));
}

void Context::run() {
    translatingErrors([&] { impl_->recorder ? impl_->recorder->run(impl_->context) : impl_->context.run(); });
}

std::string_view Context::outputType(std::string_view name) const {
    const std::size_t index = impl_->open->outputs.of(name);
    return nameOf(impl_->context.hasOutput(index) ? impl_->output(index).type->element
                                                  : ty::ElementType::None);
}

TensorView Context::output(std::string_view name) {
    const std::size_t index = impl_->open->outputs.of(name);
    const ty::ValueRef value = impl_->output(index);
    if (!isNumber(value.type->element))
        throw Error(std::format("{} is {}, not numbers", name, toString(*value.type)));
    Shape& shape = impl_->outputShapes[index];
    shape.resize(value.type->shape.size());
    std::ranges::transform(value.type->shape, shape.begin(), &ty::Dim::size);
    return {nameOf(value.type->element), shape, {value.data, bytesOf(*value.type)}};
}

Tensor Context::outputCopy(std::string_view name) const {
    const ty::ValueRef value = impl_->output(impl_->open->outputs.of(name));
    return Access::wrap(translatingErrors([&] { return value.toTensor(); }));
}

void Context::startRecording() { impl_->recorder.emplace(); }

Recording Context::recording() const {
    if (!impl_->recorder)
        throw Error("the context is not recording");
    return Access::wrap(
        translatingErrors([&] { return impl_->recorder->recording(impl_->open->model, impl_->context); }));
}

} // namespace tensoryard
