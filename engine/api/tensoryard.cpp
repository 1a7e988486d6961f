#include "engine/api/tensoryard.h"

#include "engine/core/os/process_limits.h"
#include "engine/io/model_file.h"
#include "engine/io/tensor_file.h"
#include "engine/ops/builtin.h"
#include "engine/report/profile_json.h"
#include "engine/session/profiler.h"
#include "engine/session/shared_model.h"

#include <algorithm>

namespace tensoryard {
namespace {

/// Converts the engine's ty::Error into the public Error.
template <class Action>
auto translatingErrors(const Action& action) {
    try {
        return action();
    } catch (const ty::Error& error) {
        throw Error(error.what());
    }
}

std::vector<std::string> namesOf(const std::vector<const ty::Node*>& nodes) {
    std::vector<std::string> names;
    names.reserve(nodes.size());
    for (const ty::Node* node : nodes)
        names.push_back(interfaceName(*node));
    return names;
}

std::size_t indexOf(const std::vector<const ty::Node*>& nodes, std::string_view name, std::string_view role) {
    const auto found =
        std::ranges::find_if(nodes, [&](const ty::Node* node) { return interfaceName(*node) == name; });
    if (found == nodes.end())
        throw Error(std::format("the model has no {} named '{}'; it has {}", role, name,
                                nodes.empty() ? "none" : ty::join(namesOf(nodes), ", ")));
    return found - nodes.begin();
}

ty::ElementType numberTypeNamed(std::string_view type) {
    const auto element = ty::findElementType(&ty::ElementTraits::name, type);
    if (!element || !isNumber(*element))
        throw Error(std::format("'{}' is not a type of numbers", type));
    return *element;
}

ty::RunSettings runSettingsOf(const Settings& settings) {
    const std::optional<ty::Precision> precision = ty::precisionNamed(settings.precision);
    if (!precision)
        ty::fail("the precision is '{}'; it can be f32, bf16 or int8", settings.precision);
    if (settings.threads < 0 || settings.threads > ty::maxThreads)
        ty::fail("there cannot be {} threads", settings.threads);
    return {.threads = settings.threads, .precision = *precision};
}

} // namespace

struct Tensor::Impl {
    ty::Tensor values;
};

Tensor::Tensor(const Shape& shape, std::span<const float> values)
    : Tensor("f32", shape, std::as_bytes(values)) {}

Tensor::Tensor(std::string_view type, const Shape& shape, std::span<const std::byte> bytes) {
    impl_ = std::make_shared<Impl>(
        translatingErrors([&] { return ty::Tensor::fromBytes(numberTypeNamed(type), shape, bytes); }));
}

Tensor Tensor::load(const std::filesystem::path& path, const std::string& name) {
    return Tensor(std::make_shared<Impl>(
        translatingErrors([&] { return ty::loadTensor(path, ty::ElementType::F32, name); })));
}

void Tensor::save(const std::filesystem::path& path) const {
    translatingErrors([&] { ty::saveTensor(path, impl_->values, path.stem().string()); });
}

std::string_view Tensor::type() const { return nameOf(impl_->values.element()); }

const Shape& Tensor::shape() const { return impl_->values.extents(); }

std::span<const float> Tensor::floats() const {
    if (impl_->values.element() != ty::ElementType::F32)
        throw Error(std::format("the tensor is {}, not f32", type()));
    return impl_->values.values<float>();
}

std::span<const std::byte> Tensor::bytes() const {
    if (!isNumber(impl_->values.element()))
        throw Error(std::format("the tensor is {}, not numbers", type()));
    return impl_->values.bytes();
}

std::span<const float> TensorView::floats() const {
    if (type != "f32")
        throw Error(std::format("the tensor is {}, not f32", type));
    return {reinterpret_cast<const float*>(bytes.data()), bytes.size() / sizeof(float)};
}

struct Model::Impl {
    std::shared_ptr<const ty::SharedModel> shared;
    std::mutex mutex;
    std::vector<std::unique_ptr<ty::ModelContext>> idle; ///< The contexts that run() is not using.

    std::unique_ptr<ty::ModelContext> borrowContext() {
        const std::scoped_lock lock(mutex);
        if (idle.empty())
            return std::make_unique<ty::ModelContext>(shared);
        std::unique_ptr<ty::ModelContext> context = std::move(idle.back());
        idle.pop_back();
        return context;
    }
};

Model::Model(const std::filesystem::path& path, const Settings& settings)
    : impl_(translatingErrors([&] {
          const ty::RunSettings chosen = runSettingsOf(settings);
          return std::make_unique<Impl>(std::make_shared<const ty::SharedModel>(
              ty::loadModel(path, ty::builtinOperators()).graph, chosen));
      })) {}

Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

std::vector<std::string> Model::inputs() const { return namesOf(impl_->shared->inputs()); }

std::vector<std::string> Model::outputs() const { return namesOf(impl_->shared->outputs()); }

Tensors Model::run(const Tensors& inputs) {
    return translatingErrors([&] {
        const ty::SharedModel& model = *impl_->shared;
        std::unique_ptr<ty::ModelContext> context = impl_->borrowContext();
        for (std::size_t index = 0; index < model.inputs().size(); ++index)
            context->setInput(index, {});
        for (const auto& [name, tensor] : inputs)
            context->setInput(indexOf(model.inputs(), name, "input"), ty::ValueRef::to(tensor.impl_->values));
        context->run();
        Tensors results;
        for (std::size_t index = 0; index < model.outputs().size(); ++index)
            results.emplace(interfaceName(*model.outputs()[index]),
                            Tensor(std::make_shared<Tensor::Impl>(context->output(index).toTensor())));
        const std::scoped_lock lock(impl_->mutex);
        impl_->idle.push_back(std::move(context));
        return results;
    });
}

Profile Model::profile(const Tensors& inputs, std::int64_t runs) {
    constexpr double nsPerMs = 1e6;
    if (runs < 1)
        throw Error("a profile needs at least one run");
    return translatingErrors([&] {
        ty::NamedInputs given;
        for (const auto& [name, tensor] : inputs)
            given[name] = tensor.impl_->values;
        ty::Session session = impl_->shared->openSession(std::move(given));
        const ty::ProfileReport report = ty::profileSession(session, runs, 0);
        const ty::Summary& latency = report.profile.latency;
        Profile profile{.medianMs = latency.medianNs / nsPerMs,
                        .meanMs = latency.meanNs() / nsPerMs,
                        .json = toJson(report)};
        for (const auto& [info, time, share] : report.profile.steps)
            profile.steps.push_back({info.title(), info.impl, time.count, time.medianNs / nsPerMs, share});
        std::ranges::transform(session.feed().assumptions, std::back_inserter(profile.notes),
                               &ty::Assumption::sentence);
        return profile;
    });
}

struct Context::Impl {
    std::shared_ptr<const ty::SharedModel> model;
    ty::ModelContext context{model};
    std::vector<ty::TensorType> inputTypes = std::vector<ty::TensorType>(model->inputs().size());
    std::vector<Shape> outputShapes = std::vector<Shape>(model->outputs().size());
};

Context::Context(const Model& model) : impl_(std::make_unique<Impl>(model.impl_->shared)) {}
Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

void Context::setInput(std::string_view name, const TensorView& values) {
    const std::size_t index = indexOf(impl_->model->inputs(), name, "input");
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

void Context::setOutputMemory(std::string_view name, std::span<std::byte> memory) {
    impl_->context.setOutputMemory(indexOf(impl_->model->outputs(), name, "output"), memory);
}

void Context::run() {
    translatingErrors([&] { impl_->context.run(); });
}

TensorView Context::output(std::string_view name) {
    const std::size_t index = indexOf(impl_->model->outputs(), name, "output");
    const ty::ValueRef value = translatingErrors([&] { return impl_->context.output(index); });
    if (!isNumber(value.type->element))
        throw Error(std::format("{} is {}, not numbers", name, toString(*value.type)));
    Shape& shape = impl_->outputShapes[index];
    shape.resize(value.type->shape.size());
    std::ranges::transform(value.type->shape, shape.begin(), &ty::Dim::size);
    return {nameOf(value.type->element), shape, {value.data, bytesOf(*value.type)}};
}

} // namespace tensoryard
