#include "engine/study/slowed_layers.h"

#include "engine/session/profiler.h"
#include "engine/study/job_inputs.h"

#include <algorithm>

namespace ty {
namespace {

/// A loss is clear if it reaches all three. The last keeps the choice for a tiny model from being luck.
constexpr double leastShareOfLayer = 0.1;
constexpr double leastShareOfModel = 0.01;
constexpr double leastLossNs = 10'000;

constexpr std::size_t layerTimingRounds = 5;

/// For each node, the layer that is charged for it.
std::map<NodeId, NodeId> chargedLayers(const Graph& graph, const Graph& prepared, const Texts& layers) {
    std::map<NodeId, NodeId> charged;
    for (const std::string& name : layers)
        charged.emplace(prepared.findNode(name)->id, prepared.findNode(name)->id);
    for (const NodeId id : topologicalOrder(prepared)) {
        for (const Value input : prepared.node(id).wires()) {
            if (charged.contains(input.node))
                charged.emplace(id, charged.at(input.node));
        }
    }
    // The nodes that quantising added work for their readers.
    for (const NodeId id : topologicalOrder(graph) | std::views::reverse) {
        for (const Value input : graph.node(id).wires()) {
            if (charged.contains(id) && !prepared.contains(input.node))
                charged[input.node] = charged.at(id);
        }
    }
    return charged;
}

std::vector<Both<LayerTimes>> timeLayers(const CalibratedModel& model, const Both<Variant>& forms,
                                         double seconds) {
    constexpr std::int64_t mostRuns = 200;
    Texts layers;
    for (const QuantisedLayer& layer : model.int8Layers()) {
        // An embedding is quantised for its size.
        if (layer.form != LayerForm::Rows)
            layers.push_back(layer.name);
    }
    std::array sessions{Session(forms[0].graph, forms[0].options), Session(forms[1].graph, forms[1].options)};
    std::vector<Both<LayerTimes>> rounds(layerTimingRounds);
    const auto budgetNs = static_cast<std::int64_t>(seconds * 1e9 / (2 * layerTimingRounds));
    for (Both<LayerTimes>& round : rounds) {
        for (const int side : {0, 1}) {
            Profiler profiler(sessions[side]);
            Recorder recorder(mostRuns);
            recorder.add(profiler.measureOnce(0));
            recorder.add(profiler.measure(mostRuns, budgetNs));
            round[side] = timesByLayer(recorder.profile(sessions[side].steps()), forms[side].graph,
                                       model.prepared(), layers);
        }
    }
    return rounds;
}

} // namespace

LayerTimes timesByLayer(const Profile& profile, const Graph& graph, const Graph& prepared,
                        const Texts& layers) {
    const std::map<NodeId, NodeId> charged = chargedLayers(graph, prepared, layers);
    const auto isLayer = [&](NodeId id) { return charged.contains(id) && charged.at(id) == id; };
    LayerTimes times;
    for (const std::string& name : layers)
        times[name] = 0;
    for (const auto& [info, time, share] : profile.steps) {
        const auto layer = std::ranges::find_if(info.nodes, isLayer);
        if (const auto found = charged.find(layer == info.nodes.end() ? info.nodes.front() : *layer);
            found != charged.end())
            times[prepared.node(found->second).name] += time.medianNs * time.callsPerRun();
    }
    return times;
}

Texts slowedLayers(std::span<const Both<LayerTimes>> rounds) {
    LayerTimes leastLosses;
    for (const auto& [f32, int8] : rounds) {
        double totalNs = 0;
        for (const double ns : int8 | std::views::values)
            totalNs += ns;
        for (const auto& [name, ns] : f32) {
            const double loss = int8.at(name) - ns;
            const bool isClear =
                loss >= std::max({leastShareOfLayer * ns, leastShareOfModel * totalNs, leastLossNs});
            double& least = leastLosses.try_emplace(name, loss).first->second;
            least = isClear ? std::min(least, loss) : 0;
        }
    }
    Texts slowed;
    for (const auto& [name, loss] : leastLosses) {
        if (loss > 0)
            slowed.push_back(name);
    }
    std::ranges::stable_sort(slowed, std::greater(),
                             [&](const std::string& name) { return leastLosses.at(name); });
    return slowed;
}

KeptLayers keptForSpeed(const CalibratedModel& model, const NamedInputs& inputs, double seconds) {
    const auto variant = [&](const Graph& graph) { return variantOn(graph, model.settings(), inputs); };
    const Variant plain = variant(model.toInt8());
    const Texts slowed =
        slowedLayers(timeLayers(model, {variant(withoutProvenance(model.prepared())), plain}, seconds / 4));
    // A layer in f32 between two in int8 needs new quantisers, so only the whole model's time can decide.
    std::set<std::size_t, std::greater<>> counts{slowed.size(), (slowed.size() + 1) / 2};
    counts.erase(0);
    for (const std::size_t count : counts) {
        KeptLayers kept;
        for (const std::string& name : slowed | std::views::take(count))
            kept.emplace(name, KeptFor::Speed);
        if (compareLatencies({plain, variant(model.toInt8(kept))}, seconds / 2, {}).time.high < 1)
            return kept;
    }
    return {};
}

} // namespace ty
