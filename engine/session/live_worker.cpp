#include "engine/session/live_worker.h"

#include "engine/onednn/backend.h"

namespace ty {
namespace {

constexpr std::int64_t liveWarmUpNs = 10'000'000;

bool isPicture(const Tensor& tensor) {
    const Extents& extents = tensor.extents();
    return extents.size() == 4 && tensor.size() > 0 && (extents[1] == 1 || extents[1] == 3);
}

Tensor firstOfBatch(const Tensor& batch) {
    const Extents one(batch.extents().begin() + 1, batch.extents().end());
    return Tensor::fromBytes(batch.element(), one,
                             batch.bytes().first(batch.bytes().size() / batch.extents()[0]));
}

OutputGlance glanceAt(const Plan& plan, NodeId output) {
    try {
        const TensorStatistics statistics = statisticsOf(plan.output(output).copy());
        return {output, {}, statistics.count, statistics.largestAt, statistics.max};
    } catch (const Error& error) {
        return {output, error.what()};
    }
}

} // namespace

LiveWorker::LiveWorker() : options_{.asFarAsValid = true, .sharedBackend = onednn::makeBackend()} {}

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
    timed_.reset();
    tapped_.reset();
    return reply;
}

void LiveWorker::work(const TurnRequest& request, TurnReply& reply) {
    if (request.graph)
        load(*request.graph, request.settings);
    if (!timed_)
        fail("no model is loaded");
    const Plan& plan = timed_->plan();
    if (request.maxRuns == 1 && request.capture && !plan.steps().empty())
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
                      static_cast<std::int64_t>(plan.memory().total())};
    }
}

void LiveWorker::load(const Graph& graph, const LiveSettings& settings) {
    graph_ = graph;
    options_.settings = settings.run;
    options_.inputs.batch = settings.batch;
    reportedSteps_.reset();
    // The old plan lives until the new one is made, so that its packed weights are still in the cache.
    timed_ = std::make_unique<Session>(graph_, options_);
    tapped_.reset();
    timed_->warmUp(liveWarmUpNs);
}

Capture LiveWorker::capture(const CaptureRequest& request) {
    Capture capture{request};
    timed_->run(request.sample, &capture.path);
    for (const Session::Output& output : timed_->outputs())
        capture.outputs.push_back(glanceAt(timed_->plan(), output.node));
    const std::vector<InputValues>& samples = timed_->feed().samples;
    for (const auto& [id, tensor] : samples[static_cast<std::size_t>(request.sample) % samples.size()]) {
        if (graph_.node(id).attributes.contains("samples") && isPicture(tensor))
            capture.thumbnails.push_back({id, digestOf(firstOfBatch(tensor)).maps});
    }
    if (const std::optional<Tensor> tensor = watchedTensor(request))
        capture.watched = digestOf(*tensor, request.window);
    return capture;
}

std::optional<Tensor> LiveWorker::watchedTensor(const CaptureRequest& request) {
    if (const auto* binding = std::get_if<Binding>(&request.watched);
        binding && graph_.weights().contains(binding->weight))
        return graph_.weights().at(binding->weight).tensor;
    const auto* value = std::get_if<Value>(&request.watched);
    if (!value || !graph_.contains(value->node) || value->port >= graph_.node(value->node).outputCount())
        return std::nullopt;
    if (!tapped_ || tappedValue_ != *value) {
        SessionOptions options = options_;
        options.taps = {*value};
        tapped_ = std::make_unique<Session>(graph_, options);
        tappedValue_ = *value;
    }
    if (tapped_->outputs().size() == timed_->outputs().size())
        return std::nullopt; // The tap hangs on a node that cannot run.
    tapped_->run(request.sample);
    const OutputView* view = tapped_->plan().findOutput(tapped_->outputs().back().node);
    return view ? std::optional(view->copy()) : std::nullopt;
}

} // namespace ty
