#include "engine/runtime/program.h"

#include "engine/analysis/control_flow.h"
#include "engine/passes/passes.h"
#include "engine/runtime/loop_body.h"
#include "engine/runtime/schedule.h"
#include "engine/runtime/twins.h"

#include <algorithm>

namespace ty {

/// Fills a program's sections, and numbers its values, crossings, weights and flags.
class Partition {
public:
    explicit Partition(Program& program)
        : program_(program),
          graph_(program.graph_),
          schedule_(schedule(graph_, program.settings().registry, program.analysis_)),
          imports_(schedule_.sections.size()) {}

    void run() {
        addSections();
        addInputs();
        // A section's own values are numbered after its imports, so all imports are found first.
        for (const NodeId id : schedule_.order)
            addImports(graph_.node(id));
        for (std::size_t section = 0; section < imports_.size(); ++section)
            finishImports(section);
        for (auto next = schedule_.order.begin(); const std::size_t section : schedule_.segments) {
            for (; next != schedule_.order.end() && scheduled_.at(*next).segment == program_.segments_.size();
                 ++next)
                addNode(graph_.node(*next));
            Section& filled = program_.sections_[section];
            program_.segments_.push_back({section, filled.segmentEnds.size()});
            filled.segmentEnds.push_back(filled.nodes.size());
        }
        for (const Section& section : program_.sections_) {
            for (const ProgramNode& node : section.nodes)
                program_.nodes_[node.node->id] = &node;
        }
    }

private:
    const Operator& definitionOf(const Node& node) const { return *program_.settings().registry.find(node); }

    CrossingUse& crossingOf(Value value) {
        const auto [entry, isNew] = crossings_.try_emplace(value, CrossingUse{program_.crossingCount_});
        program_.crossingCount_ += isNew ? 1 : 0;
        return entry->second;
    }

    CrossingUse& importOf(std::size_t section, Value value) {
        std::vector<CrossingUse>& imports = program_.sections_[section].imports;
        const auto [entry, isNew] = imports_[section].try_emplace(value, imports.size());
        if (isNew)
            imports.push_back({crossingOf(value).crossing});
        return imports[entry->second];
    }

    std::vector<std::size_t> indicesOf(const std::set<Dim>& rowCounts) const {
        std::vector<std::size_t> indices;
        indices.reserve(rowCounts.size());
        for (const Dim& count : rowCounts)
            indices.push_back(program_.findRowCount(count).value_or(0));
        return indices;
    }

    void addSections() {
        program_.rowCounts_.assign(schedule_.rowCounts.begin(), schedule_.rowCounts.end());
        for (const SectionKind& kind : schedule_.sections)
            program_.sections_.push_back({.stage = kind.stage, .rowCounts = indicesOf(kind.rowCounts)});
    }

    void finishImports(std::size_t index) {
        Section& section = program_.sections_[index];
        section.exports.resize(section.imports.size());
        std::set<Dim> otherCounts;
        for (const auto& [value, place] : imports_[index]) {
            const ValueFacts* facts = program_.analysis_.factsOf(value);
            const std::size_t source = scheduled_.at(value.node).section;
            CrossingUse& use = section.imports[place];
            if (source == index || !facts || !isExact(facts->type) || use.decidesSizes)
                continue;
            std::set<Dim> counts = schedule_.rowCountsIn(facts->type);
            std::erase_if(counts, [&](const Dim& count) {
                return schedule_.sections[index].rowCounts.contains(count);
            });
            if (schedule_.sections[source].stage == section.stage || !counts.empty() ||
                graph_.node(value.node).is(own::routeRows))
                use.expected = &facts->type;
            otherCounts.merge(counts);
        }
        section.otherRowCounts = indicesOf(otherCounts);
    }

    void addInputs() {
        std::vector<std::optional<TensorType>> types;
        for (const Node* input : graph_.nodesOf(own::input)) {
            const ValueFacts* facts = program_.analysis_.factsOf({input->id, 0});
            types.push_back(facts ? std::optional(facts->type) : std::nullopt);
            program_.inputs_.push_back(input->id);
            program_.interfaces_[input->id] = importOf(0, {input->id, 0}).crossing;
        }
        program_.inputTypes_ = InputTypes(std::move(types));
        hasFixedSizes_ = program_.inputTypes_.areConcrete();
    }

    void addImports(const Node& node) {
        const Scheduled& own = scheduled_.at(node.id);
        const Operator& definition = definitionOf(node);
        for (const int port : node.wiredPorts()) {
            const Value value = *node.wire(port);
            const Scheduled& producer = scheduled_.at(value.node);
            if (producer.section == own.section)
                continue;
            CrossingUse& use = importOf(own.section, value);
            if (port == gatePort)
                continue;
            use.decidesSizes |= own.isEvaluated
                                    ? !definition.unreadPorts.contains(port)
                                    : decidesSizes(node, definition, program_.analysis_.of(node.id), port);
            use.needsData |= use.decidesSizes || readsData(node, definition, port);
            crossingOf(value).needsData |= use.needsData;
        }
    }

    ProgramOperand operandOf(const Node& node, int port, std::size_t section) {
        if (const Value* value = node.wire(port)) {
            const bool isImported = scheduled_.at(value->node).section != section;
            return {ProgramOperand::Kind::Value, isImported
                                                     ? imports_[section].at(*value)
                                                     : places_.at(value->node).firstValue + value->port};
        }
        const std::string* name = port == gatePort ? nullptr : node.boundWeight(port);
        if (!name)
            return {};
        const auto [entry, isNew] = weights_.try_emplace(*name, program_.weights_.size());
        if (isNew)
            program_.weights_.push_back({*graph_.boundTensor(node, port)});
        ++program_.weights_[entry->second].readers;
        return {ProgramOperand::Kind::Weight, entry->second};
    }

    void addNode(const Node& node) {
        const Scheduled& own = scheduled_.at(node.id);
        Section& section = program_.sections_[own.section];
        ProgramNode added{.node = &node,
                          .definition = &definitionOf(node),
                          .facts = &program_.analysis_.of(node.id),
                          .gate = operandOf(node, gatePort, own.section),
                          .firstValue = section.exports.size(),
                          .isEvaluated = own.isEvaluated,
                          .hasOpenResults = own.hasOpenResults};
        for (int port = 0; port < node.inputCount(); ++port)
            added.operands.push_back(operandOf(node, port, own.section));
        if (const Scheduled* before = node.fusedAfter ? &scheduled_.at(*node.fusedAfter) : nullptr;
            before && before->segment == own.segment && !before->isEvaluated && !own.isEvaluated)
            added.fusedAfter = places_.at(node.fusedAfter.value_or(node.id)).index;
        for (int port = 0; port < node.outputCount(); ++port) {
            const Value value{node.id, port};
            const bool leaves = !node.is(own::input) && (own.hasOpenResults || crossings_.contains(value));
            section.exports.push_back(leaves ? std::optional(crossingOf(value)) : std::nullopt);
        }
        if (node.is(own::output)) {
            const Value* value = node.wire(0);
            program_.interfaces_[node.id] = value && scheduled_.at(value->node).hasOpenResults
                                                ? crossingOf(*value).crossing
                                                : program_.crossingCount_++;
        }
        if (node.is(own::loop))
            added.body =
                std::make_shared<const LoopBody>(graph_, program_.analysis_, node.id, program_.settings_);
        findTwin(added, own.section);
        addFlags(added);
        places_[node.id] = {section.nodes.size(), added.firstValue};
        section.nodes.push_back(std::move(added));
    }

    /// A program of fixed sizes is bound only once, so the search would not pay.
    void findTwin(ProgramNode& added, std::size_t section) {
        const Node& node = *added.node;
        const bool isOrdinary =
            node.is(own::sizes) || (added.definition->kernel && !added.isEvaluated && !node.backwardOf);
        if (!hasFixedSizes_ && isOrdinary && added.facts->state == NodeState::Valid &&
            added.facts->guard.empty() && !node.joinsBranches()) {
            added.twinValue = twins_[section].findOrAdd(
                contextOf(graph_, program_.settings().registry, program_.analysis_, node.id),
                added.firstValue);
        }
    }

    /// Every condition of a guard starts at a Switch or at a join.
    void addFlags(const ProgramNode& added) {
        const auto add = [&](const Condition& condition) {
            program_.flags_.try_emplace(condition, program_.flags_.size());
        };
        if (added.node->joinsBranches())
            add(Condition::isLive(added.node->id));
        for (int port = 0; added.node->opensBranches() && port < added.node->outputCount(); ++port)
            add(switchCondition(*added.node, port));
    }

    struct Place {
        std::size_t index = 0;
        std::size_t firstValue = 0;
    };

    Program& program_;
    const Graph& graph_;
    const Schedule schedule_;
    const std::unordered_map<NodeId, Scheduled>& scheduled_ = schedule_.nodes;
    std::map<Value, CrossingUse> crossings_;
    std::vector<std::map<Value, std::size_t>>
        imports_; ///< For each section, each value's place among its imports.
    std::unordered_map<NodeId, Place> places_;
    std::map<std::string, std::size_t> weights_;
    std::map<std::size_t, TwinFinder> twins_; ///< By section.
    bool hasFixedSizes_ = false;
};

Program::Program(Graph graph, std::shared_ptr<const ProgramSettings> settings, NodeId loop)
    : settings_(std::move(settings)), loop_(loop), graph_(std::move(graph)) {
    if (settings_->backend)
        optimize(graph_, settings_->registry, settings_->optimisations, settings_->isUnfused,
                 settings_->arithmetic);
    analysis_ = analyze(graph_, settings_->registry);
    requireNoErrors(graph_, analysis_);
    Partition(*this).run();
    graph_.removeWeights();
}

std::optional<std::size_t> Program::crossingOf(NodeId interface) const {
    const auto found = interfaces_.find(interface);
    return found == interfaces_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::size_t> Program::findRowCount(const Dim& symbol) const {
    const auto found = std::ranges::lower_bound(rowCounts_, symbol);
    return found != rowCounts_.end() && *found == symbol
               ? std::optional<std::size_t>(found - rowCounts_.begin())
               : std::nullopt;
}

Flags Program::flagsOf(const Guard& guard) const {
    Flags flags;
    for (const Condition& condition : guard)
        flags.push_back(flagOf(condition));
    return flags;
}

void Program::keep(std::shared_ptr<const void> packed) const {
    const std::scoped_lock lock(keptMutex_);
    kept_.insert(std::move(packed));
}

void fixInputType(Graph& graph, NodeId input, const TensorType& type) {
    graph.update(input, [&](Node& node) { node.fixedType = type; });
}

} // namespace ty
