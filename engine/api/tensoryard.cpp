#include "engine/api/tensoryard.h"

#include "engine/backends/cpu/device.h"
#include "engine/core/os/process_limits.h"
#include "engine/io/model_file.h"
#include "engine/io/tensor_file.h"
#include "engine/ops/builtin.h"
#include "engine/report/profile_json.h"
#include "engine/session/profiler.h"
#include "engine/session/session.h"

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

std::vector<std::string> namesOf(const ty::Graph& graph, ty::OperatorName op) {
    std::vector<std::string> names;
    for (const ty::Node* node : graph.nodesOf(op))
        names.push_back(interfaceName(*node));
    return names;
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
    const auto element = ty::findElementType(&ty::ElementTraits::name, type);
    if (!element || !isNumber(*element))
        throw Error(std::format("'{}' is not a type of numbers", type));
    impl_ = std::make_shared<Impl>(
        translatingErrors([&] { return ty::Tensor::fromBytes(*element, shape, bytes); }));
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

struct Model::Impl {
    ty::RunSettings settings;
    ty::Graph graph;
    /// Lets successive sessions share packed weights.
    std::shared_ptr<ty::Backend> backend = ty::cpu::makeBackend();
    std::unique_ptr<ty::Session> session = nullptr;
    /// The input types that `session` was compiled for.
    std::map<std::string, ty::TensorType> compiledFor = {};

    std::unique_ptr<ty::Session> compile(const Tensors& inputs) const {
        ty::SessionOptions options{settings};
        for (const auto& [name, tensor] : inputs)
            options.inputs.tensors[name] = tensor.impl_->values;
        options.sharedBackend = backend;
        return std::make_unique<ty::Session>(graph, options);
    }
};

Model::Model(const std::filesystem::path& path, const Settings& settings)
    : impl_(translatingErrors([&] {
          return std::make_unique<Impl>(runSettingsOf(settings),
                                        ty::loadModel(path, ty::builtinOperators()).graph);
      })) {}

Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

std::vector<std::string> Model::inputs() const { return namesOf(impl_->graph, ty::own::input); }

std::vector<std::string> Model::outputs() const { return namesOf(impl_->graph, ty::own::output); }

Tensors Model::run(const Tensors& inputs) {
    return translatingErrors([&] {
        std::map<std::string, ty::TensorType> types;
        for (const auto& [name, tensor] : inputs)
            types[name] = tensor.impl_->values.type();
        if (!impl_->session || types != impl_->compiledFor) {
            for (const ty::Node* input : impl_->graph.nodesOf(ty::own::input)) {
                if (!input->hasInput(0) && !inputs.contains(interfaceName(*input)))
                    ty::fail("the input '{}' was not given", interfaceName(*input));
            }
            impl_->session = impl_->compile(inputs);
            impl_->compiledFor = std::move(types);
        }
        ty::Session& session = *impl_->session;
        ty::InputValues values = session.feed().samples.front();
        for (auto& [id, value] : values) {
            const ty::Node& input = impl_->graph.node(id);
            const auto given = inputs.find(interfaceName(input));
            if (given == inputs.end())
                continue;
            const ty::Tensor& own = given->second.impl_->values;
            value = own.type() == value.type() ? own : adaptedToInput(own, input);
        }
        session.run(values);
        Tensors results;
        for (std::size_t index = 0; index < session.outputs().size(); ++index)
            results.emplace(session.outputs()[index].name,
                            Tensor(std::make_shared<Tensor::Impl>(session.output(index))));
        return results;
    });
}

Profile Model::profile(const Tensors& inputs, std::int64_t runs) {
    constexpr double nsPerMs = 1e6;
    if (runs < 1)
        throw Error("a profile needs at least one run");
    return translatingErrors([&] {
        const std::unique_ptr<ty::Session> session = impl_->compile(inputs);
        const ty::ProfileReport report = ty::profileSession(*session, runs, 0);
        const ty::Summary& latency = report.profile.latency;
        Profile profile{.medianMs = latency.medianNs / nsPerMs,
                        .meanMs = latency.meanNs() / nsPerMs,
                        .json = toJson(report)};
        for (const auto& [info, time, share] : report.profile.steps)
            profile.steps.push_back({info.title(), info.impl, time.count, time.medianNs / nsPerMs, share});
        std::ranges::transform(session->feed().assumptions, std::back_inserter(profile.notes),
                               &ty::Assumption::sentence);
        return profile;
    });
}

} // namespace tensoryard
