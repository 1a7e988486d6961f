#include "engine/api/access.h"
#include "engine/core/interruption.h"
#include "engine/core/os/process_limits.h"
#include "engine/core/os/thread_team.h"
#include "engine/edit/named_settings.h"
#include "engine/io/model_file.h"
#include "engine/io/weight_files.h"
#include "engine/model/name_scopes.h"
#include "engine/ops/builtin.h"
#include "engine/passes/autodiff/training.h"
#include "engine/session/lookup.h"

namespace tensoryard {
namespace {

ty::RunSettings runSettingsOf(const Settings& settings) {
    const std::optional<ty::Precision> precision = ty::precisionNamed(settings.precision);
    if (!precision)
        ty::fail("the precision is '{}'; it can be f32, bf16 or int8", settings.precision);
    if (settings.threads < 0 || settings.threads > ty::maxThreads)
        ty::fail("there cannot be {} threads", settings.threads);
    return {.threads = settings.threads, .precision = *precision};
}

template <class Change>
Model changedCopy(const Model& original, const Change& change) {
    const OpenModel& open = *Access::of(original);
    return translatingErrors([&] {
        ty::Model model = open.model;
        if constexpr (std::invocable<Change, ty::Model&>)
            change(model);
        else
            change(model.graph);
        return Access::wrap(std::move(model), open.shared->settings());
    });
}

} // namespace

Model::Model(const std::filesystem::path& path, const Settings& settings)
    : Model(translatingErrors([&] {
          const ty::RunSettings chosen = runSettingsOf(settings);
          const auto poll = [](double /*done*/) { ty::pollInterruption(); };
          return Access::wrap(ty::loadModel(path, ty::builtinOperators(), poll), chosen);
      })) {}

Model Model::fromOnnx(const std::string& content, const Settings& settings) {
    return translatingErrors([&] {
        const ty::RunSettings chosen = runSettingsOf(settings);
        return Access::wrap(ty::loadOnnxBytes(content, ty::builtinOperators()), chosen);
    });
}

Model::Model(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

std::vector<std::string> Model::inputs() const { return impl_->open->inputs.names(); }

std::vector<std::string> Model::outputs() const { return impl_->open->outputs.names(); }

Model Model::withTaps(const Names& values) const {
    return changedCopy(*this, [&](ty::Graph& graph) {
        const Names& outputs = impl_->open->outputs.names();
        std::set<std::string> present(outputs.begin(), outputs.end());
        for (const std::string& name : values) {
            if (present.insert(name).second)
                ty::addOutputFor(graph, ty::findValue(impl_->open->model.graph, name), name);
        }
    });
}

Model Model::withWeights(const std::filesystem::path& path, const NoteListener& onNote) const {
    return changedCopy(*this, [&](ty::Model& model) {
        const ty::WeightReport report = ty::loadWeights(model.graph, path, model.metadata);
        report.requireMatch(path);
        tell(onNote, report.details());
    });
}

std::map<std::string, double> Model::namedSettings() const {
    std::map<std::string, double> values;
    for (const auto& [name, text] : impl_->open->model.graph.settings())
        values[name] = ty::parseNumber<double>(text).value_or(0);
    return values;
}

Model Model::withNamedSettings(const std::map<std::string, double>& values) const {
    ty::SettingValues texts;
    for (const auto& [name, value] : values)
        texts[name] = std::format("{}", value);
    return changedCopy(*this,
                       [&](ty::Graph& graph) { ty::applySettings(graph, ty::builtinOperators(), texts); });
}

Model Model::withSizes(const std::map<std::string, std::int64_t>& sizes) const {
    return changedCopy(*this, [&](ty::Graph& graph) {
        for (const auto& [name, size] : sizes) {
            if (size < 0)
                ty::fail("{} cannot be {}", name, size);
        }
        ty::setOpenDims(graph, sizes);
    });
}

Model Model::withLooseShapes() const {
    return changedCopy(*this, [&](ty::Graph& graph) {
        for (const ty::Node* input : impl_->open->shared->inputs()) {
            const auto* stated = ty::attributeOf<ty::Shape>(*input, "shape");
            if (!stated)
                continue;
            ty::Shape shape = *stated;
            std::ranges::replace_if(shape, std::not_fn(&ty::Dim::isKnown), ty::Dim());
            graph.update(input->id, [&](ty::Node& node) {
                if (shape.empty())
                    node.attributes.erase("shape");
                else
                    node.attributes["shape"] = shape;
            });
        }
    });
}

Model Model::withSamples(const Tensors& inputs) const {
    return changedCopy(*this, [&](ty::Graph& graph) { ty::storeAsSamples(graph, Access::of(inputs)); });
}

Model Model::withData(const std::filesystem::path& path) const {
    return changedCopy(*this, [&](ty::Model& model) { model.data = {ty::realPath(path)}; });
}

Model Model::withModuleNames() const {
    return changedCopy(*this, [](ty::Model& model) {
        nameValuesAfterNodes(model);
        collapseByNames(model);
    });
}

Model Model::withInferenceMode() const { return changedCopy(*this, ty::leaveTrainingMode); }

void Model::save(const std::filesystem::path& path, const NoteListener& onNote) const {
    const ty::Model& model = impl_->open->model;
    translatingErrors([&] {
        if (ty::extensionOf(path) == ".safetensors")
            ty::saveWeights(model.graph, path);
        else
            tell(onNote, ty::saveModel(path, model));
    });
}

Tensors Model::run(const Tensors& inputs) {
    std::unique_lock lock(impl_->mutex);
    if (impl_->idle.empty())
        impl_->idle.emplace_back(*this);
    Context context = std::move(impl_->idle.back());
    impl_->idle.pop_back();
    lock.unlock();

    for (const auto& [name, tensor] : inputs)
        context.setInputTensor(name, tensor);
    context.run();
    Tensors results;
    for (const std::string& name : impl_->open->outputs.names())
        results.emplace(name, context.outputCopy(name));
    context.clearInputs();
    lock.lock();
    impl_->idle.push_back(std::move(context));
    return results;
}

struct Interruption::Impl {
    std::function<void()> check;
    ty::InterruptionScope scope{check};
};

Interruption::Interruption(std::function<void()> check) : impl_(std::make_unique<Impl>(std::move(check))) {}
Interruption::~Interruption() = default;

std::string_view version() { return TENSORYARD_VERSION; }

void prepareToFork() { ty::dismissHelpers(); }

} // namespace tensoryard
