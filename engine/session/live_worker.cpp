#include "engine/session/live_worker.h"

#include "engine/core/literal.h"
#include "engine/onednn/backend.h"
#include "engine/ops/interface.h"

#include <algorithm>

namespace ty {
namespace {

constexpr std::int64_t liveWarmUpNs = 10'000'000;

OutputGlance glanceAt(const Session& session, std::size_t index) {
    const NodeId node = session.outputs()[index].node;
    try {
        const Tensor value = session.output(index);
        if (!isNumber(value.element()) || (value.size() == 1 && !isFloat(value.element())))
            return {.node = node,
                    .text = isShortEnoughToType(value) ? formatLiteral(value, value.element())
                                                       : toString(value.type())};
        const TensorStatistics statistics = statisticsOf(value);
        return {node, {}, statistics.count, statistics.largestAt, statistics.max};
    } catch (const Error& error) {
        return {node, error.what()};
    }
}

bool contains(const Graph& graph, Value value) {
    return graph.contains(value.node) && value.port < graph.node(value.node).outputCount();
}

Graph withoutOutputs(Graph graph) {
    std::set<NodeId> outputs;
    std::ranges::transform(graph.nodesOf("Output"), std::inserter(outputs, outputs.end()), &Node::id);
    graph.remove(outputs);
    return graph;
}

/// What a training step would compute. Which number is differentiated makes no difference to the time.
GradientRequest everyGradient(const Graph& graph) {
    GradientRequest request{.objective = findObjective(graph, {}), .fillsWithZeros = false};
    for (const auto& [name, weight] : graph.weights()) {
        if (weight.role == WeightRole::Trainable)
            request.sources.emplace_back(Binding{name});
    }
    for (const Node* input : request.sources.empty() ? graph.nodesOf("Input") : std::vector<const Node*>()) {
        if (isFloat(statedElement(*input)))
            request.sources.emplace_back(Value{input->id, 0});
    }
    return request;
}

} // namespace

LiveWorker::LiveWorker() : options_{.asFarAsValid = true, .sharedBackend = onednn::makeBackend()} {
    options_.inputs.pictureCache = std::make_shared<PictureCache>();
}

TurnReply LiveWorker::take(const TurnRequest& request) {
    TurnReply reply;
    try {
        work(request, reply);
        return reply;
    } catch (const NodeError& error) {
        reply = {error.what(), error.node()};
    } catch (const std::bad_alloc&) {
        reply = {"there is not enough memory to run this model"};
    } catch (const std::exception& error) {
        reply = {error.what()};
    }
    reply.failedSample = timed_ ? static_cast<std::int64_t>(timed_->latestSample()) : 0;
    timed_.reset();
    tapped_.reset();
    return reply;
}

void LiveWorker::work(const TurnRequest& request, TurnReply& reply) {
    if (request.graph)
        load(*request.graph, request.settings);
    if (request.fetch) {
        reply.fetched = fetch(*request.fetch);
        return;
    }
    if (!timed_) {
        if (!request.capture || !options_.sharedTraining)
            fail("no model is loaded");
        reply.capture = capture(*request.capture);
        return;
    }
    const Plan& plan = timed_->plan();
    if (request.timesCapturedSample && request.capture && !plan.steps().empty())
        reply.samples = timed_->measureOnce(request.capture->sample);
    else if (request.maxRuns > 0 && !plan.steps().empty())
        reply.samples = timed_->measure(request.maxRuns, request.budgetNs);
    if (request.capture)
        reply.capture = capture(*request.capture);
    if (reportedSteps_ != plan.steps().size()) {
        reportedSteps_ = plan.steps().size();
        reply.plan = {plan.steps(),
                      timed_->diagnostics(),
                      timed_->feed().assumptions,
                      std::ssize(timed_->feed().samples),
                      timed_->compileNs(),
                      static_cast<std::int64_t>(plan.memory().total()),
                      createdForPlan_,
                      timed_->training().updates > 0,
                      whyNoBackward_};
    }
}

void LiveWorker::load(const Graph& graph, const LiveSettings& settings) {
    const std::int64_t createdBefore = primitivesCreated();
    settings_.run.phase = settings.run.phase;
    const bool onlyPhaseDiffers = timed_ && settings_ == settings && graph_ == graph;
    graph_ = graph;
    settings_ = settings;
    options_.settings = settings.run;
    options_.inputs.dims.clear();
    for (const OpenDim& dim : openDimsOf(graph)) {
        if (const auto chosen = settings.dims.find(dim.name); chosen != settings.dims.end())
            options_.inputs.dims.insert(*chosen);
    }
    reportedSteps_.reset();
    if (onlyPhaseDiffers) {
        timed_->setPhase(settings.run.phase);
    } else {
        options_.sharedTraining = std::make_shared<TrainingState>();
        // The old plan lives until the new one is made, so that what it has is still in the cache.
        timed_ = compileTimed();
        tapped_.reset();
    }
    timed_->warmUp(liveWarmUpNs);
    createdForPlan_ = primitivesCreated() - createdBefore;
}

std::unique_ptr<Session> LiveWorker::compileTimed() {
    whyNoBackward_.clear();
    if (settings_.timesBackward) {
        try {
            SessionOptions options = options_;
            options.gradients = everyGradient(graph_);
            return std::make_unique<Session>(graph_, options);
        } catch (const Error& error) {
            whyNoBackward_ = error.what();
        }
    }
    return std::make_unique<Session>(graph_, options_);
}

void LiveWorker::describeRun(Capture& capture) {
    const CaptureRequest& request = capture.request;
    timed_->look(request.sample, &capture.path);
    for (std::size_t index = 0; index < timed_->outputs().size() && !timed_->outputs()[index].isGradient;
         ++index)
        capture.outputs.push_back(glanceAt(*timed_, index));
    const std::vector<InputValues>& samples = timed_->feed().samples;
    for (const auto& [id, tensor] : samples[static_cast<std::size_t>(request.sample) % samples.size()]) {
        const auto axes = timed_->feed().pictureAxes.find(id);
        const auto* stored = attributeOf<Tensor>(graph_.node(id), "samples");
        // Floats of a lower rank are seldom pictures, whatever their sizes.
        if (stored && axes != timed_->feed().pictureAxes.end() && isNumber(tensor.element()) &&
            tensor.size() > 0 &&
            (tensor.extents().size() == 4 || stored->element() == ElementType::U8 ||
             stored->element() == ElementType::String))
            capture.thumbnails.push_back({id, thumbnailOf(tensor, axes->second)});
    }
}

Capture LiveWorker::capture(const CaptureRequest& request) {
    Capture capture{request};
    if (timed_)
        describeRun(capture);
    try {
        if (const std::optional<Tensor> tensor = watchedTensor(request))
            capture.watched = digestOf(*tensor, request.window);
        if (capture.watched && request.gradientOf)
            capture.remark = tapped_->gradientWarning();
    } catch (const Error& error) {
        capture.remark = error.what(); // It concerns only this tensor.
    }
    return capture;
}

std::optional<Tensor> LiveWorker::fetch(const CaptureRequest& request) {
    try {
        return options_.sharedTraining ? watchedTensor(request) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt; // The capture of the same tensor says why.
    }
}

std::optional<Tensor> LiveWorker::watchedTensor(const CaptureRequest& request) {
    const auto* binding = std::get_if<Binding>(&request.watched);
    const auto* value = std::get_if<Value>(&request.watched);
    const bool exists =
        binding ? graph_.weights().contains(binding->weight) : value && contains(graph_, *value);
    if (!exists || (request.gradientOf && !contains(graph_, request.gradientOf->value)))
        return std::nullopt;
    if (binding && !request.gradientOf) {
        Graph current = graph_;
        options_.sharedTraining->applyTo(current);
        return current.weights().at(binding->weight).tensor;
    }
    if (const std::pair wanted(request.watched, request.gradientOf); !tapped_ || tappedFor_ != wanted) {
        SessionOptions options = options_;
        if (request.gradientOf)
            options.gradients = {*request.gradientOf, {request.watched}};
        else
            options.taps = {*value};
        // After an error, only what the tap needs runs. That shows the values that led up to it.
        options.asFarAsValid = timed_ != nullptr;
        tapped_ = std::make_unique<Session>(timed_ ? graph_ : withoutOutputs(graph_), options);
        tappedFor_ = wanted;
    }
    tapped_->setPhase(settings_.run.phase);
    const std::vector<Session::Output>& outputs = tapped_->outputs();
    if (outputs.empty() || graph_.contains(outputs.back().node))
        return std::nullopt; // The tap hangs on a node that cannot run.
    tapped_->look(request.sample);
    return tapped_->findOutput(tapped_->outputs().size() - 1);
}

} // namespace ty
