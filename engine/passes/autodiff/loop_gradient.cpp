// Before: last, ys = Loop(first, w) { next, y = body(state, w) }
// After:  the same Loop, which now keeps each `state`, and
//         ∇first, ∇w = Loop(∇last, zeros) {
//             body(kept state, w); ∇state, part = ∇body(∇next, ∇ys[i]); ∇w += part }
//
// Only the carried values are kept. The reversed Loop computes the rest of each iteration again, so branches,
// inner Loops and oneDNN's workspaces work in it as they do at the top level.

#include "engine/passes/autodiff/loop_gradient.h"

#include "engine/analysis/appended_table.h"
#include "engine/analysis/body_analysis.h"
#include "engine/ops/training/loop_steps.h"

#include <algorithm>

namespace ty {
namespace {

constexpr const char* recomputing = "recomputed";

class LoopGradient {
public:
    LoopGradient(Differentiation& shared, BackwardPass& outer, NodeId loop, std::vector<int> outputs)
        : shared_(shared),
          graph_(shared.graph),
          outer_(outer),
          loop_(graph_.node(loop)),
          body_(bodyOf(graph_, loop)),
          outputs_(std::move(outputs)),
          carried_(carriedCount(loop_)) {}

    void run() {
        findTables();
        findWhatFlows();
        sumOutputGradients();
        addReversedLoop();
        BackwardPass inner(shared_, reversed_);
        addPorts(inner);
        copyBody(inner);
        seedResults(inner);
        inner.walk(shared_.orders.at(reversed_));
        addResults(inner);
        removeUnneeded();
        keepCarriedValues();
        analyzeNode(graph_, shared_.registry, reversed_, shared_.analysis);
        giveGradients();
    }

private:
    /// The way back of a carried value.
    struct Carried {
        std::optional<AppendedTable> table;
        bool hasGradient = false;
        Value gradient; ///< In the reversed body, the gradient of what the iteration passed on.
    };

    /// The gradient of something that all iterations read.
    struct Total {
        Source source;           ///< In the forward body: a BodyInput, or a weight.
        std::optional<int> port; ///< The Loop's input, unless it is a weight that is bound in the body.
        Value sum;               ///< In the reversed body.
        bool isReached = false;
        /// Set if a reversed Loop around this one has a total for it already, which then serves both.
        BackwardPass::Total* outer = nullptr;
    };

    Value carriedInput(int index) const { return {body_.inputs[firstCarriedPort + index], 0}; }
    Source outerSourceOf(const Total& total) const {
        return total.port ? loop_.source(*total.port) : total.source;
    }

    Source copyOf(const Source& source) const {
        const auto* value = std::get_if<Value>(&source);
        return value ? Value{copies_.at(value->node), value->port} : source;
    }

    void findTables() {
        Readers readers{Graph()};
        for (const NodeId id : shared_.orders.at(loop_.id))
            readers.add(graph_.node(id));
        // The gradient of the table itself may be asked for, or an Identity may stop it.
        const auto mustBeCopied = [this](NodeId id) {
            return shared_.activity.isSource(Value{id, 0}) || !graph_.node(id).attributes.empty();
        };
        for (int index = 0; Carried& carried : carried_) {
            const NodeId input = carriedInput(index).node;
            auto table = findAppendedTable(graph_, shared_.registry, shared_.analysis, readers, input,
                                           body_.outputs[++index]);
            if (table && !mustBeCopied(input) && std::ranges::none_of(table->path, mustBeCopied))
                carried.table = std::move(table);
        }
    }

    void findWhatFlows() {
        const std::set<Source> reached = shared_.activity.reachedFrom(loop_.id, outputs_);
        for (int index = 0; index < std::ssize(carried_); ++index)
            carried_[index].hasGradient = std::ranges::count(outputs_, index) > 0 ||
                                          (reached.contains(carriedInput(index)) &&
                                           shared_.activity.dependsOnSource(carriedInput(index)));
        for (int port = firstCarriedPort + carriedCount(loop_); port < loop_.inputCount(); ++port) {
            if (const Value input{body_.inputs[port], 0};
                reached.contains(input) && shared_.activity.dependsOnSource(input))
                totals_.push_back({input, port});
        }
        for (const Source& source : reached) {
            if (std::holds_alternative<Binding>(source))
                totals_.push_back({source});
        }
        for (Total& total : totals_)
            total.outer = outer_.totalBehind(outerSourceOf(total));
        std::ranges::stable_partition(totals_, [](const Total& total) { return !total.outer; });
    }

    /// A Loop needs all its inputs to be live, so gradients that flow in different runs are filled with
    /// zeros.
    void sumOutputGradients() {
        const auto sumAll = [this](bool fillsWithZeros) {
            for (const int port : outputs_)
                gradOutputs_[port] = outer_.gradientOf(Value{loop_.id, port}, fillsWithZeros);
        };
        sumAll(false);
        const Guard first = shared_.analysis.guardOf(gradOutputs_.begin()->second);
        if (std::ranges::any_of(gradOutputs_ | std::views::values,
                                [&](Value gradient) { return shared_.analysis.guardOf(gradient) != first; }))
            sumAll(true);
    }

    /// Its carried values are the gradients of the forward Loop's, and then its own totals.
    void addReversedLoop() {
        outer_.setCurrentNode(loop_.id, "iterations", gradOutputs_.begin()->second);
        std::vector<Source> inputs(firstCarriedPort);
        for (int index = 0; index < std::ssize(carried_); ++index) {
            if (carried_[index].hasGradient)
                inputs.emplace_back(gradOutputs_.contains(index) ? gradOutputs_.at(index)
                                                                 : outer_.filledLike(Value{loop_.id, index}));
        }
        for (const Total& total : totals_) {
            if (!total.outer)
                inputs.emplace_back(outer_.filledLike(outerSourceOf(total)));
        }
        const std::int64_t count = std::ssize(inputs) - firstCarriedPort;
        reversed_ =
            addHelper(graph_, loop_, *shared_.registry.find(loop_), inputs, {{"carried", count}}).node;
        graph_.update(reversed_, [&](Node& node) {
            node.outputs.resize(count);
            node.gate = {loop_.id, 0};
            node.gradientOf = "iterations";
        });
    }

    Value addPort(BackwardPass& inner) {
        ++portCount_;
        return inner.addNode(own::bodyInput.type, {});
    }

    Value addPortFor(BackwardPass& inner, const Source& source) {
        graph_.connect({reversed_, portCount_}, source);
        return addPort(inner);
    }

    void noteCopy(NodeId original, NodeId copy) {
        copies_[original] = copy;
        shared_.originals[copy] = shared_.originalOf(original);
        for (int port = 0; port < graph_.node(original).outputCount(); ++port)
            shared_.activity.noteCopy({original, port}, {copy, port});
    }

    void addPorts(BackwardPass& inner) {
        for (int port = 0; port < firstCarriedPort; ++port) {
            inner.setCurrentNode(body_.inputs[port], recomputing);
            noteCopy(body_.inputs[port], addPort(inner).node);
        }
        for (int index = 0; Carried& carried : carried_) {
            inner.setCurrentNode(body_.outputs[++index], "gradient");
            if (carried.hasGradient)
                carried.gradient = addPort(inner);
        }
        inner.setCurrentNode(loop_.id, "sum over iterations");
        inner.addNode(own::reverseOf.type, {}, {{"loop", static_cast<std::int64_t>(loop_.id)}});
        for (Total& total : totals_)
            total.sum = total.outer ? addPortFor(inner, total.outer->value) : addPort(inner);
        for (int port = firstCarriedPort + carriedCount(loop_); port < loop_.inputCount(); ++port) {
            inner.setCurrentNode(body_.inputs[port], recomputing);
            noteCopy(body_.inputs[port], addPortFor(inner, loop_.source(port)).node);
        }
        for (const Total& total : totals_)
            inner.setTotal(copyOf(total.source), total.sum);
    }

    static Value addEntry(BackwardPass& inner, Value whole, const AppendedTable& table,
                          std::optional<std::int64_t> position, bool isFromEnd) {
        Attributes attributes{{"appends", std::ssize(table.appends)}, {"from_end", std::int64_t{isFromEnd}}};
        if (position)
            attributes["position"] = *position;
        return inner.addNode(own::keptEntry.type, {whole}, std::move(attributes));
    }

    /// The forward Loop's result stands in for the type of a kept value. So if that changes from one
    /// iteration to the next, no rule can rely on it.
    void addKeptValues(BackwardPass& inner, std::set<NodeId>& skipped) {
        for (int index = 0; index < std::ssize(carried_); ++index) {
            const NodeId input = carriedInput(index).node;
            inner.setCurrentNode(input, recomputing);
            const Value last = addPortFor(inner, Value{loop_.id, index});
            const std::optional<AppendedTable>& table = carried_[index].table;
            if (!table) {
                noteCopy(input,
                         inner.addNode(own::keptValue.type, {last}, {{"carried", std::int64_t{index}}}).node);
                continue;
            }
            skipped.insert(table->path.begin(), table->path.end());
            for (const auto& [read, position] : table->reads) {
                inner.setCurrentNode(read, recomputing);
                noteCopy(read, addEntry(inner, last, *table, position, position.value_or(0) < 0).node);
                skipped.insert(read);
            }
        }
    }

    void copyBody(BackwardPass& inner) {
        std::set<NodeId> skipped(body_.inputs.begin(), body_.inputs.end());
        skipped.insert(body_.outputs.begin(), body_.outputs.end());
        addKeptValues(inner, skipped);
        std::vector<NodeId> copied = graph_.descendantsOf(loop_.id);
        // A node without results is there for its effect, such as updating a statistic, which happens once.
        std::erase_if(copied, [&](NodeId id) {
            const Node& node = graph_.node(id);
            return skipped.contains(id) ||
                   (node.outputs.empty() && !node.hasBody() && !node.is(own::bodyOutput));
        });
        for (const NodeId id : copied) {
            Node copy = graph_.node(id);
            copy.name = std::format("{}#{}", copy.name, graph_.indexLimit());
            copy.standsFor = copy.origins();
            copy.parent = copy.parent == loop_.id ? reversed_ : copies_.at(copy.parent);
            copy.gradientOf = recomputing;
            copy.sizesParameters = false;
            noteCopy(id, graph_.add(std::move(copy)));
        }
        for (const NodeId id : copied) {
            for (const int port : graph_.node(id).wiredPorts())
                graph_.connect({copies_.at(id), port}, copyOf(graph_.node(id).source(port)));
        }
        analyzeCopies(loop_.id, reversed_, {copied.begin(), copied.end()});
    }

    void analyzeCopies(NodeId parent, NodeId copyOfParent, const std::set<NodeId>& copied) {
        std::vector<NodeId>& order = shared_.orders[copyOfParent];
        for (const NodeId id : shared_.orders.at(parent)) {
            if (!copied.contains(id))
                continue;
            if (graph_.node(id).hasBody())
                analyzeCopies(id, copies_.at(id), copied);
            analyzeNode(graph_, shared_.registry, order.emplace_back(copies_.at(id)), shared_.analysis);
        }
    }

    /// Gives `gradient` to what this port of the forward body reads.
    void seed(BackwardPass& inner, InputRef reader, const std::function<Value()>& gradient) {
        const Source result = copyOf(graph_.node(reader.node).source(reader.port));
        if (!shared_.activity.isActive(result))
            return;
        inner.setCurrentNode(reader.node, "gradient");
        Value part = gradient();
        if (const std::optional<TensorType> type = shared_.typeOf(result); !type || !isExact(*type))
            part = inner.addLike("RecomputedLike", part, result);
        inner.addPart(result, inner.marked(part, GradientMark::Kind::Part, reader.port));
    }

    void seedResults(BackwardPass& inner) {
        for (int index = 0; const Carried& carried : carried_) {
            const NodeId output = body_.outputs[++index];
            if (!carried.hasGradient)
                continue;
            if (!carried.table) {
                seed(inner, {output, 0}, [&] { return carried.gradient; });
                continue;
            }
            const AppendedTable& table = *carried.table;
            for (std::int64_t place = 0; place < std::ssize(table.appends); ++place)
                seed(inner, {table.appends[place], 1},
                     [&] { return addEntry(inner, carried.gradient, table, place, true); });
        }
        for (const int port : outputs_) {
            if (port < carriedCount(loop_))
                continue;
            seed(inner, {body_.outputs[port + 1], 0}, [&] {
                return inner.addNode("Gather", {addPortFor(inner, gradOutputs_.at(port)),
                                                copyOf(Value{body_.inputs[tripLimitPort], 0})});
            });
        }
    }

    /// An entry that the iteration read gets its gradient before the iteration that appended it takes that.
    void addGradientsOfReads(BackwardPass& inner, const AppendedTable& table, Value whole) {
        for (const auto& [read, position] : table.reads) {
            const Source entry = copyOf(Value{read, 0});
            if (!inner.hasParts(entry))
                continue;
            const Value gradient = inner.gradientOf(entry, false);
            inner.addNode("AddToTotal",
                          {addEntry(inner, whole, table, position, position.value_or(0) < 0), gradient});
        }
    }

    void addResults(BackwardPass& inner) {
        const auto addResult = [&](const Source& source) { inner.addNode(own::bodyOutput.type, {source}); };
        for (Total& total : totals_)
            total.isReached = inner.finishTotal(copyOf(total.source));
        inner.setCurrentNode(body_.outputs[0], recomputing);
        addResult(copyOf(Value{body_.inputs[loopConditionPort], 0}));
        for (int index = 0; index < std::ssize(carried_); ++index) {
            const Carried& carried = carried_[index];
            if (!carried.hasGradient)
                continue;
            if (carried.table)
                addGradientsOfReads(inner, *carried.table, carried.gradient);
            addResult(carried.table ? carried.gradient : inner.gradientOf(copyOf(carriedInput(index)), true));
        }
        for (const Total& total : totals_) {
            if (!total.outer)
                addResult(total.sum);
        }
        for (const auto& [original, copy] : copies_) {
            for (int port = 0;
                 graph_.node(copy).parent == reversed_ && port < graph_.node(copy).outputCount(); ++port) {
                if (shared_.activity.isSource(Value{copy, port}))
                    shared_.innerGradients[{shared_.originalOf(copy), port}] =
                        inner.gradientOf(Value{copy, port}, shared_.request.fillsWithZeros);
            }
        }
    }

    /// What no gradient needs, such as the condition to go on, is not computed again.
    void removeUnneeded() {
        const std::vector<NodeId> children = graph_.childrenOf(reversed_);
        std::vector<NodeId> roots;
        std::ranges::copy_if(children, std::back_inserter(roots), [this](NodeId id) {
            const Node& node = graph_.node(id);
            // A node may add to a total, and so have no result that is read.
            const bool hasEffect = node.hasBody() ? !shared_.originals.contains(id) : node.outputs.empty();
            return hasEffect || node.is(own::bodyInput) || (shared_.trail && shared_.trail->contains(id));
        });
        for (const Value gradient : shared_.innerGradients | std::views::values) {
            if (const std::optional<NodeId> child = ancestorIn(graph_, reversed_, gradient.node))
                roots.push_back(*child);
        }
        const std::set<NodeId> needed = upstreamOf(graph_, roots);
        for (const NodeId child : children) {
            if (needed.contains(child))
                continue;
            for (const NodeId inside : graph_.descendantsOf(child))
                graph_.removeUnread(inside);
            graph_.removeUnread(child);
        }
        for (const NodeId id : graph_.descendantsOf(reversed_)) {
            if (const NodeId original = shared_.originalOf(id);
                shared_.registry.traitsOf(graph_.node(id)).isRandom)
                throw NodeError(original, graph_.node(original).name +
                                              ": the gradient of its Loop would need its random draws again");
        }
    }

    void keepCarriedValues() {
        Integers kept;
        for (int index = 0; index < std::ssize(carried_); ++index) {
            if (!carried_[index].table && graph_.contains(copies_.at(carriedInput(index).node)))
                kept.push_back(index);
        }
        BackwardPass forward(shared_, loop_.id);
        forward.setCurrentNode(loop_.id, {});
        forward.addNode(own::keepCarried.type, {}, {{"carried", kept}});
    }

    void giveToPort(int port, Value gradient) {
        outer_.addPart(loop_.source(port), outer_.marked(gradient, GradientMark::Kind::Part, port));
    }

    /// The forward node that reads the weight, which the steps that update it are charged to.
    NodeId readerOf(const Source& weight) const {
        const std::vector<NodeId> inside = graph_.descendantsOf(loop_.id);
        return *std::ranges::find_if(
            inside, [&](NodeId id) { return std::ranges::count(graph_.node(id).inputs, weight) > 0; });
    }

    void giveGradients() {
        int output = 0;
        for (int port = firstCarriedPort; const Carried& carried : carried_) {
            outer_.setCurrentNode(loop_.id, "first value");
            const Value gradient{reversed_, output};
            if (carried.hasGradient && shared_.activity.isActive(loop_.source(port)))
                giveToPort(port, carried.table
                                     ? outer_.addLike("LeadingEntries", gradient, loop_.source(port))
                                     : gradient);
            output += carried.hasGradient ? 1 : 0;
            ++port;
        }
        for (const Total& total : totals_) {
            const Value gradient{reversed_, output++};
            if (total.outer)
                total.outer->isReached |= total.isReached;
            if (total.outer || !total.isReached)
                continue;
            outer_.setCurrentNode(total.port ? loop_.id : readerOf(total.source), "sum over iterations");
            if (total.port)
                giveToPort(*total.port, gradient);
            else
                outer_.addPart(total.source, outer_.addNode("Identity", {gradient}));
        }
    }

    Differentiation& shared_;
    Graph& graph_;
    BackwardPass& outer_;
    const Node loop_;
    const Body body_;
    const std::vector<int> outputs_; ///< Those that a gradient arrives at.
    std::vector<Carried> carried_;
    std::vector<Total> totals_;
    std::map<int, Value> gradOutputs_; ///< By output.

    NodeId reversed_{};
    int portCount_ = 0;
    std::map<NodeId, NodeId> copies_; ///< From the forward body to the reversed one.
};

} // namespace

void differentiateLoop(Differentiation& shared, BackwardPass& outer, NodeId loop) {
    std::vector<int> outputs;
    for (int port = 0; port < shared.graph.node(loop).outputCount(); ++port) {
        if (outer.hasParts(Value{loop, port}) && shared.activity.dependsOnSource({loop, port}))
            outputs.push_back(port);
    }
    if (!outputs.empty())
        LoopGradient(shared, outer, loop, std::move(outputs)).run();
}

} // namespace ty
