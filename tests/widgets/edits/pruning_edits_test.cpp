#include "engine/anatomy/part_groups.h"
#include "engine/edit/modules.h"
#include "engine/edit/parameters.h"
#include "engine/edit/repeats.h"
#include "engine/ir/bodies.h"
#include "engine/ir/bypass.h"
#include "engine/ir/weights.h"
#include "engine/layout/layered_layout.h"
#include "engine/model/name_scopes.h"
#include "engine/ops/builtin.h"
#include "engine/prune/cutter.h"
#include "tests/support/suite.h"
#include "tests/support/transformers.h"
#include "widgets/edits/module_edits.h"
#include "widgets/edits/placement.h"
#include "widgets/edits/pruning_edits.h"
#include "widgets/edits/setting_edits.h"

#include <QSignalSpy>

namespace ty::test {

class PruningEditsTest : public QObject {
    Q_OBJECT

    static Sketch residual() {
        Sketch sketch;
        sketch.input("x", "1x4").add("stem", "Gemm", "x", "units=8").add("up", "Gemm", "stem", "units=16");
        sketch.add("relu", "Relu", "up")
            .add("down", "Gemm", "relu", "units=8")
            .add("sum", "Add", "down, stem");
        return sketch.add("last", "Gemm", "sum", "units=3").output("last");
    }

    /// The block is a module, "block", which `multiply` gives further instances.
    static Graph withBlocks(const std::function<void(Graph&, NodeId)>& multiply) {
        Sketch sketch = residual();
        const NodeId block = groupNodes(
            sketch.graph, {sketch.id("up"), sketch.id("relu"), sketch.id("down"), sketch.id("sum")});
        multiply(sketch.graph, block);
        fitParameters(sketch.graph, builtinOperators());
        return sketch.graph;
    }

    static Graph repeatedBlocks() {
        return withBlocks([](Graph& graph, NodeId block) {
            graph.update(repeatModule(graph, builtinOperators(), block),
                         [](Node& repeat) { repeat.attributes[repeatCountAttribute] = std::int64_t{3}; });
            stackRepeats(graph, builtinOperators());
        });
    }

    /// Every weight is made 100 or more, which no seeded one is.
    static Graph trained(Graph graph) {
        for (const auto& [name, weight] : Graph::Weights(graph.weights())) {
            if (isParameter(weight.role))
                setWeightValues(graph, name,
                                Tensor::generate(ElementType::F32, weight.tensor.extents(),
                                                 [](std::int64_t at) { return 100 + at; }));
        }
        return graph;
    }

    static bool isAllTrained(const Graph& graph) {
        return std::ranges::all_of(graph.weights() | std::views::values, [](const Weight& weight) {
            return !isParameter(weight.role) || std::ranges::min(valuesOf(weight.tensor)) >= 100;
        });
    }

    void open(const Graph& graph) {
        Model model{graph};
        placeUnplaced(model);
        document_.replace(model);
    }

    std::vector<NodeId> named(const std::string& ending) const {
        std::vector<NodeId> ids = document_.graph().nodeIds();
        std::erase_if(ids, [&](NodeId id) { return !document_.graph().node(id).name.ends_with(ending); });
        return ids;
    }

    std::string widthsOf(const std::string& ending) const {
        return join(named(ending), " ",
                    [&](NodeId id) { return std::to_string(ui::widthOf(document_, id)); });
    }

    void setWidth(const std::string& ending, const std::string& text) {
        const NodeId id = named(ending).at(0);
        ui::typeAttribute(document_, {id}, *ui::widthAttributeOf(document_, id), text);
    }

    ui::Document document_;

private slots:
    void aLowerWidthKeepsTheWeightsInOneStep() {
        open(trained(residual().graph));
        const Model original = document_.model();
        setWidth("down", "8/2");
        QCOMPARE(widthsOf("stem"), "4");
        QVERIFY(isAllTrained(document_.graph()));
        QVERIFY(document_.analysis().diagnostics.empty());
        QCOMPARE(document_.history().count(), 1);
        document_.history().undo();
        QVERIFY(document_.model() == original);
    }

    void whatCannotBePrunedIsReset() {
        for (const auto& [layer, width] : {std::pair("up", "32"), {"last", "2"}}) {
            open(trained(residual().graph));
            const QSignalSpy notices(&document_, &ui::Document::noticed);
            setWidth(layer, width);
            QCOMPARE(widthsOf(layer), width);
            QVERIFY(document_.hasLostWeights(named(layer)[0]));
            TY_CONTAINS(notices.last()[0].toString().toStdString(), "were reset");
        }
    }

    void aSeededLayerStaysSeeded() {
        open(residual().graph);
        setWidth("up", "8");
        QVERIFY(
            hasSeededParameters(document_.graph(), builtinOperators(), document_.analysis(), named("up")[0]));
    }

    void anImportedProductOffersItsWidth() {
        open(importText(
            "g (float[1,2] x) => (float[1,1] y) <float[2,3] a = {1,0,2,3,0,4}, float[3,1] b = {5,0,6}> "
            "{ h = MatMul(x, a) y = MatMul(h, b) }"));
        const NodeId first = document_.graph().nodesOf("MatMul")[0]->id;
        QCOMPARE(ui::widthOf(document_, first), 3);
        ui::typeAttribute(document_, {first}, *ui::widthAttributeOf(document_, first), "2");
        QCOMPARE(valuesOf(*document_.graph().boundTensor(document_.graph().node(first), 1)),
                 (std::vector<double>{1, 2, 3, 4}));
    }

    void aCountThatSplitsAGroupIsRefused() {
        Sketch sketch;
        sketch.input("x", "1x4x5x5")
            .add("a", "Conv", "x", "filters=16")
            .add("b", "Conv", "a", "filters=16; group=4");
        open(trained(sketch.add("c", "Conv", "b").output("c").graph));
        TY_FAILS_WITH(setWidth("a", "10"), "can keep 8 or 12");
        QCOMPARE(document_.history().count(), 0);
    }

    void allRepetitionsArePruned() {
        open(trained(repeatedBlocks()));
        setWidth("/up", "8");
        QCOMPARE(widthsOf("/up"), "8 8 8");
        setWidth("/down", "4");
        QCOMPARE(widthsOf("/down"), "4 4 4");
        QCOMPARE(widthsOf("stem"), "4");
        QVERIFY(isAllTrained(document_.graph()));
    }

    void aCutOfOneRepetitionIsRefused() {
        open(trained(repeatedBlocks()));
        const std::vector<Cut> cuts{{CutKind::Channels, document_.graph().node(named("/up")[0]).name, 8}};
        TY_FAILS_WITH(
            ui::adoptCuts(document_, cuts, Cutter(document_.graph(), builtinOperators()).with(cuts)),
            "must stay alike");
    }

    void instancesArePrunedAloneOrTogether() {
        open(trained(withBlocks([](Graph& graph, NodeId block) {
            const NodeId second = addInstance(graph, builtinOperators(), block);
            graph.connect({graph.findNode("last")->id, 0}, Value{second, 0});
            graph.connect({second, 0}, Value{block, 0});
        })));
        setWidth("/up", "8");
        QCOMPARE(widthsOf("/up"), "8 16");
        ui::applyToAllInstances(document_, named("/up")[0]);
        QCOMPARE(widthsOf("/up"), "8 8");
        QVERIFY(isAllTrained(document_.graph()));
    }

    void aFactorGetsARowAboveItsLayer() {
        open(trained(residual().graph));
        const Position place = document_.positionOf(named("up")[0]);
        const std::vector<Cut> cuts{{CutKind::LowRank, "up", 2}};
        ui::adoptCuts(document_, cuts, Cutter(document_.graph(), builtinOperators()).with(cuts));
        QVERIFY(document_.positionOf(named("up_factor").at(0)) == place);
        QCOMPARE(document_.positionOf(named("up")[0]).y, place.y + rowPitch);
    }

    void groupsOfATransformerOfferTheirBlockAndLayer() {
        using enum CutKind;
        Model model{smallTransformer(TransformerKind::Bert, 2).graph};
        collapseModel(model);
        placeUnplaced(model);
        const auto selectFirst = [&](PartKind kind) {
            document_.replace(model);
            for (const Node& node : model.graph.nodes()) {
                if (partKindOf(node) == kind && document_.selection().isEmpty())
                    document_.select({{node.id}});
            }
            return ui::bypassesAroundSelection(document_);
        };
        const auto bypassedSums = [&] {
            return std::ranges::count_if(document_.graph().nodes(), isBypassed);
        };
        QCOMPARE(selectFirst(PartKind::Attention), (std::set{Block, Layer}));
        ui::bypassAroundSelection(document_, Block);
        QCOMPARE(bypassedSums(), 1);
        QCOMPARE(selectFirst(PartKind::Layer), std::set{Layer});
        ui::bypassAroundSelection(document_, Layer);
        QCOMPARE(bypassedSums(), 2);
        QCOMPARE(document_.history().count(), 1);
    }
};

TY_SUITE("pruning_edits", PruningEditsTest);

} // namespace ty::test

#include "pruning_edits_test.moc"
