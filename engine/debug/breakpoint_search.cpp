#include "engine/debug/breakpoint_search.h"

#include "engine/core/text.h"
#include "engine/debug/run_walker.h"
#include "engine/inspect/tensor_digest.h"
#include "engine/ir/bodies.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace ty {
namespace {

struct NonFinite {
    std::int64_t nans = 0;
    std::int64_t infinities = 0;

    NonFinite& operator+=(const NonFinite& other) {
        nans += other.nans;
        infinities += other.infinities;
        return *this;
    }
    std::string text() const {
        std::string infinite = formatCount(infinities, "infinite value");
        if (nans == 0)
            return infinite;
        return formatCount(nans) + " NaN" + (infinities > 0 ? " and " + infinite : "");
    }
};

NonFinite nonFiniteIn(const Tensor& tensor) {
    NonFinite found;
    if (tensor.type().isTable()) {
        for (const Tensor& entry : tensor.entries())
            found += nonFiniteIn(entry);
    } else if (isNumber(tensor.element())) {
        const TensorStatistics statistics = statisticsOf(tensor);
        found = {statistics.nans, statistics.infinities};
    }
    return found;
}

/// Nearly every value is finite f32, so the raw buffer is scanned first, without a copy. That works in any
/// layout, because padding holds only zeros.
NonFinite nonFiniteIn(const ObservedValue& observed) {
    constexpr std::uint32_t exponent = 0x7F800000;
    const TensorType& type = observed.view.type;
    if (type.element != ElementType::F32)
        return nonFiniteIn(observed.toTensor());
    const auto* values = reinterpret_cast<const float*>(observed.view.data);
    const std::size_t count = (observed.layout ? observed.layout->bytes() : bytesOf(type)) / sizeof(float);
    std::uint32_t any = 0;
#pragma omp simd reduction(| : any)
    for (std::size_t at = 0; at < count; ++at)
        any |= (std::bit_cast<std::uint32_t>(values[at]) & exponent) == exponent ? 1 : 0;
    return any != 0 ? nonFiniteIn(observed.toTensor()) : NonFinite();
}

/// Distinguishes the nodes that produce NaN or infinities from the nodes that only receive them.
class NonFiniteTracker {
public:
    NonFiniteTracker(const Graph& graph, const Session& session, NonFiniteBreakpoint kind)
        : graph_(graph), session_(session), countsInfinities_(kind == NonFiniteBreakpoint::NanOrInfinity) {}

    /// Returns a message that names the node if this visit produced non-finite values, or else an empty
    /// string.
    std::string blame(const Visit& visit) {
        NonFinite made;
        for (const ObservedValue& result : visit.results)
            made += found_[result.value] = nonFiniteIn(result);
        if (made.nans == 0 && (made.infinities == 0 || !countsInfinities_))
            return {};
        const Node& node = graph_.node(visit.nodes.front());
        const bool isFirst = !std::exchange(hasSeenAny_, true);
        if (visit.gradient)
            return isFirst ? std::format("The backward step of {} made {}.", node.name, made.text()) : "";

        NonFinite read;
        for (const Value value : node.wires())
            read += found_[session_.observedAs(value)];
        const bool isNew = (made.nans > 0 && read.nans == 0) ||
                           (countsInfinities_ && made.infinities > 0 && read.nans + read.infinities == 0);
        if (!isNew || node.hasBody() || node.is(own::bodyInput))
            return {};
        if (node.is(own::input))
            return std::format("The data of {} holds {}.", node.name, made.text());
        return std::format("{} made {}. {}", node.name, made.text(), describeInputs(node, read));
    }

private:
    std::string describeInputs(const Node& node, const NonFinite& read) const {
        for (int port = 0; port < node.inputCount(); ++port) {
            const Tensor* weight = graph_.boundTensor(node, port);
            if (const NonFinite held = weight ? nonFiniteIn(*weight) : NonFinite();
                held.nans + held.infinities > 0)
                return std::format("Its weight {} holds {}.", *node.boundWeight(port), held.text());
        }
        return read.infinities > 0 ? std::format("It read {}.", read.text()) : "All that it read was finite.";
    }

    const Graph& graph_;
    const Session& session_;
    bool countsInfinities_;
    bool hasSeenAny_ = false;
    std::map<Value, NonFinite> found_;
};

/// Returns the node whose breakpoint this visit hits. A breakpoint on a Module stops at the first work inside
/// the Module.
std::optional<NodeId> breakpointNodeOf(const Graph& graph, const Session& session,
                                       const Breakpoints& breakpoints, const Visit& visit,
                                       const std::vector<NodeId>& previous) {
    if (visit.step && session.steps()[*visit.step].isReorder())
        return std::nullopt;
    for (const NodeId id : breakpoints.nodes) {
        const auto isInside = [&](NodeId node) {
            return graph.contains(node) && ancestorIn(graph, id, node).has_value();
        };
        if (std::ranges::count(visit.nodes, id) > 0 ||
            (graph.contains(id) && graph.node(id).is(own::module) &&
             std::ranges::any_of(visit.nodes, isInside) && std::ranges::none_of(previous, isInside)))
            return id;
    }
    return std::nullopt;
}

/// Whether stepping through the timed plan can find all the breakpoints. It cannot trace a NaN to a node, and
/// a reshape or a constant-folded node has no step to stop at.
bool canSearchByPrimitives(const Graph& graph, const Session& timed, const Breakpoints& breakpoints) {
    return breakpoints.nonFinite == NonFiniteBreakpoint::Off &&
           std::ranges::all_of(breakpoints.nodes, [&](NodeId id) {
               return graph.node(id).is(own::module) ||
                      std::ranges::any_of(timed.steps(), [id](const StepInfo& step) {
                          return !step.isReorder() && std::ranges::count(step.nodes, id) > 0;
                      });
           });
}

} // namespace

std::optional<BreakpointHit> findBreakpoint(UnfusedRuns& unfused, Session& timed,
                                            const BreakpointSearch& search, bool timesBackward) {
    const Graph& graph = unfused.graph();
    const bool byPrimitives =
        search.unit == StepUnit::Primitive && canSearchByPrimitives(graph, timed, search.breakpoints);
    const StepUnit unit = byPrimitives ? StepUnit::Primitive : StepUnit::Node;
    // A position counted in another unit cannot be compared, so the search then starts from the beginning.
    const RunPosition after =
        search.after && search.after->unit == unit ? *search.after : RunPosition{unit, false, 0};
    Session* session = &timed;
    if (!byPrimitives)
        session =
            timesBackward || after.isBackward ? &unfused.withBackward(std::nullopt) : &unfused.forward();

    NonFiniteTracker tracker(graph, *session, search.breakpoints.nonFinite);
    std::vector<NodeId> previous;
    std::optional<BreakpointHit> hit;
    RunWalker(graph, *session, unit).run(search.sample, [&](const Visit& visit) {
        const std::string blame =
            search.breakpoints.nonFinite == NonFiniteBreakpoint::Off ? "" : tracker.blame(visit);
        const std::optional<NodeId> marked =
            breakpointNodeOf(graph, *session, search.breakpoints, visit, previous);
        previous = visit.nodes;
        if (std::tie(visit.position.isBackward, visit.position.done) <=
            std::tie(after.isBackward, after.done))
            return true;
        if (!blame.empty())
            hit = {search.sample, visit.position, visit.nodes.front(), blame};
        else if (marked)
            hit = {search.sample, visit.position, *marked,
                   std::format("Breakpoint at {}.", graph.node(*marked).name)};
        return !hit;
    });
    return hit;
}

} // namespace ty
