#include "engine/analysis/reanalysis.h"
#include "engine/ops/builtin.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class ReanalysisTest : public QObject {
    Q_OBJECT

private slots:
    void theFormerFactsOutlastSeveralUpdates() {
        const Registry& registry = builtinOperators();
        Sketch sketch;
        sketch.input("x", "1x4").add("kept", "Relu", "x").add("gone", "Tanh", "x").input("apart", "3");
        const Analysis original = analyze(sketch.graph, registry);
        Analysis analysis = original;
        FormerFacts former(analysis);
        const auto update = [&](const std::function<void()>& edit) {
            const Graph before = sketch.graph;
            edit();
            reanalyze(sketch.graph, registry, changesBetween(before, sketch.graph), analysis, {}, &former);
        };
        update([&] { sketch.graph.remove({sketch.id("gone")}); });
        update([&] { sketch.set("x", "shape=2x4"); });
        update([&] { sketch.set("x", "shape=5x4"); });

        QVERIFY(analysis.nodes == analyze(sketch.graph, registry).nodes);
        QCOMPARE(toString(former.current().factsOf({sketch.id("kept"), 0})->type.shape), "5×4");
        for (const NodeId id : original.order)
            QVERIFY(former.of(id) == original.of(id));
    }
};

TY_SUITE("reanalysis", ReanalysisTest);

} // namespace ty::test

#include "reanalysis_test.moc"
