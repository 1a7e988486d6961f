#include "engine/data/model_needs.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <numeric>

namespace ty::test {

/// The operators of ai.onnx.ml and those for text. tests/models/check_other_tools.py compares their answers
/// with ONNX Runtime's, so this is mostly about damaged models and bad data.
class FittedModelsTest : public QObject {
    Q_OBJECT

    /// x[1] ≤ 0.5 gives 10. Otherwise x[0] < 0 gives 20, and anything else 30.
    static constexpr auto tree =
        "n_targets=1; nodes_treeids=7,7,7,7,7; nodes_nodeids=9,1,4,6,3; nodes_featureids=1,0,0,0,0; "
        "nodes_values=0.5,0,0,0,0; nodes_modes=BRANCH_LEQ,LEAF,BRANCH_LT,LEAF,LEAF; "
        "nodes_truenodeids=1,0,6,0,0; "
        "nodes_falsenodeids=4,0,3,0,0; target_treeids=7,7,7; target_nodeids=1,6,3; target_ids=0,0,0; "
        "target_weights=10,20,30";

    static constexpr auto branches = "n_targets=1; tree_roots=0; nodes_featureids=0; nodes_splits=[0]; "
                                     "nodes_modes=u8 [0]; nodes_truenodeids=0; "
                                     "nodes_trueleafs=1; nodes_falsenodeids=1; nodes_falseleafs=1; "
                                     "leaf_targetids=0,0; leaf_weights=[1, 2]";

    static constexpr auto machine = "classlabels_ints=0,1; vectors_per_class=1,1; support_vectors=1,0,0,1; "
                                    "coefficients=1,-1; rho=0";

    static constexpr auto ngrams = "pool_int64s=1,2; ngram_counts=0; ngram_indexes=0,1";

    static std::string applied(const std::string& op, const std::string& attributes,
                               const std::string& input) {
        const Tensor values = literal(input);
        Sketch sketch;
        sketch.input("x", toString(values.extents()), std::string(nameOf(values.element())))
            .add("it", op, "x", attributes)
            .output("it");
        return resultsOf(sketch.graph, withInputs({{"x", input}}));
    }

private slots:
    void aTreesNodesMayHaveAnyIds() {
        QCOMPARE(applied("TreeEnsembleRegressor", tree, "[[5, 0.5], [-1, 1], [0, 1], [nan, nan]]"),
                 "[[10], [20], [30], [30]]");
    }

    void aLongChainOfBranchesNeedsNoRecursion() {
        constexpr std::int64_t depth = 200'000;
        Sketch sketch;
        sketch.input("x", "2x1").add("it", "TreeEnsemble", "x", branches).output("it");
        sketch.graph.update(sketch.id("it"), [](Node& node) {
            Integers next(depth);
            std::iota(next.begin(), next.end() - 1, 1);
            Integers isLeaf(depth);
            isLeaf.back() = 1;
            const auto zeros = [](ElementType element) {
                return Tensor::generate(element, {depth}, [](std::int64_t) { return 0; });
            };
            Attributes chain{{"nodes_featureids", Integers(depth)},
                             {"nodes_splits", zeros(ElementType::F32)},
                             {"nodes_modes", zeros(ElementType::U8)},
                             {"nodes_truenodeids", next},
                             {"nodes_trueleafs", isLeaf},
                             {"nodes_falsenodeids", Integers(depth, 1)},
                             {"nodes_falseleafs", Integers(depth, 1)}};
            chain.merge(node.attributes);
            node.attributes = chain;
        });
        QCOMPARE(resultsOf(sketch.graph, withInputs({{"x", "[[-1], [1]]"}})), "[[1], [2]]");
    }

    void damageIsNamed_data() {
        QTest::addColumn<QString>("op");
        QTest::addColumn<QString>("attributes");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* op, const char* sound, const char* damage, const char* message) {
            QTest::addRow("%s %s", op, damage) << op << QString("%1; %2").arg(sound, damage) << message;
        };

        const char* op = "TreeEnsembleRegressor";
        row(op, tree, "nodes_truenodeids=1,0,9,0,0", "one of its trees has a cycle");
        row(op, tree, "nodes_truenodeids=9,0,6,0,0", "one of its trees has a cycle");
        row(op, tree, "nodes_truenodeids=2,0,6,0,0", "tree 7 has no node 2");
        row(op, tree, "nodes_nodeids=9,1,4,6,6", "tree 7 has two nodes with the id 6");
        row(op, tree, "nodes_featureids=2,0,0,0,0", "a tree reads feature 2, but a sample has 2 features");
        row(op, tree, "nodes_featureids=-1,0,0,0,0", "a tree reads feature -1");
        row(op, tree, "nodes_values=0.5", "the attribute 'nodes_values' has 1 value, but needs 5");
        row(op, tree, "nodes_modes=UP,LEAF,LEAF,LEAF,LEAF", "the unknown mode 'UP'");
        row(op, tree, "target_ids=0,0,1", "a leaf adds to result 1");
        row(op, tree, "target_treeids=7,7,8", "there is no tree 8");
        row(op, tree, "base_values=1,2", "'base_values' has 2 values, but needs 1");
        row(op, tree, "n_targets=9000000000", "it must have from 1 to 65,536 results");

        op = "TreeEnsemble";
        row(op, branches, "nodes_trueleafs=0", "one of its trees has a cycle");
        row(op, branches, "nodes_falsenodeids=2", "there is no leaf 2");
        row(op, branches, "tree_roots=-1", "there is no node -1");
        row(op, branches, "nodes_modes=u8 [7]", "the unknown mode 7");
        row(op, branches, "nodes_modes=u8 [6]", "it has 0 sets of membership_values for 1 test");

        op = "SVMClassifier";
        row(op, machine, "vectors_per_class=3,-1", "a class cannot have -1 support vectors");
        row(op, machine, "vectors_per_class=2", "'vectors_per_class' has 1 value, but needs 2");
        row(op, machine, "support_vectors=1,2,3,4,5,6", "expected 3 features, got 2");
        row(op, machine, "coefficients=1", "'coefficients' has 1 value, but needs 2");
        row(op, machine, "kernel_type=RBF", "'kernel_params' has 0 values, but needs 3");
        row(op, machine, "prob_a=1", "'prob_b' has 0 values, but needs 1");
        row(op, machine, "post_transform=PROBIT", "PROBIT is not defined for two classes");

        row("LinearClassifier", "classlabels_ints=0,1", "coefficients=1,2,3",
            "3 coefficients cannot be divided");
        row("LinearClassifier", "coefficients=1,2", "classlabels_ints=4", "at least two classes");
        row("Scaler", "scale=1,2,3", "offset=1,2,3", "expected 3 features, got 2");
        row("LabelEncoder", "keys_floats=1,2", "values_int64s=1", "it has 2 keys but 1 value");
        row("LabelEncoder", "values_int64s=1", "keys_strings=a", "its keys are string, but its input is f32");
        row("OneHotEncoder", "cats_int64s=1", "zeros=0", "2 is not one of its categories");
        row("FeatureVectorizer", "inputdimensions=2", "inputdimensions=1,1", "has 2 values, but needs 1");
        row("ZipMap", "classlabels_int64s=1,2", "classlabels_int64s=1", "a score for each of 1 label, got 2");
    }

    void damageIsNamed() {
        QFETCH(const QString, op);
        QFETCH(const QString, attributes);
        QFETCH(const QString, message);
        const std::string error =
            errorOf([&] { applied(op.toStdString(), attributes.toStdString(), "[[1, 2]]"); });
        TY_CONTAINS(error, "it: ");
        TY_CONTAINS(error, message.toStdString());
    }

    void aDamagedPoolOfNgramsIsNamed() {
        const auto counted = [](const std::string& damage) {
            return applied("TfIdfVectorizer", std::format("{}; {}", ngrams, damage), "i64 [2, 1, 2]");
        };
        QCOMPARE(counted("max_gram_length=9000000000; max_skip_count=9000000000"), "[1, 2]");
        TY_FAILS_WITH(counted("ngram_counts=0,1"), "into n-grams of length 2");
        TY_FAILS_WITH(counted("ngram_counts=3"), "into n-grams of length 1");
        TY_FAILS_WITH(counted("pool_int64s=1,1"), "the same n-gram twice");
        TY_FAILS_WITH(counted("ngram_indexes=0"), "'ngram_indexes' has 1 value, but needs 2");
        TY_FAILS_WITH(counted("ngram_indexes=0,-1"), "must give each n-gram a column");
    }

    void badTextAndPatternsAreNamed() {
        TY_FAILS_WITH(applied("RegexFullMatch", "pattern=(a", R"(["a"])"),
                      "the regular expression '(a' is not valid");
        TY_FAILS_WITH(applied("RegexFullMatch", "pattern=a", R"(["a", "\xff"])"), "string 1 is not UTF-8");
        TY_FAILS_WITH(
            applied("RegexFullMatch", "pattern=(a|aa)+", std::format(R"(["{}b"])", std::string(99, 'a'))),
            "backtracks too much");
        TY_FAILS_WITH(applied("StringNormalizer", "locale=tr_TR", R"(["I"])"), "the locale 'tr_TR'");
        QCOMPARE(applied("Tokenizer", "tokenexp=a*", R"(["baab"])"), R"([["aa"]])");
    }

    void aZipMapsKeysNameTheClasses() {
        Sketch sketch;
        sketch.input("x", "1x2").add("it", "ZipMap", "x", "classlabels_strings=cat,dog").output("it");
        QCOMPARE(classNamesOf(sketch.graph, *sketch.graph.nodesOf(own::output)[0], 2), (Texts{"cat", "dog"}));
    }
};

TY_SUITE("fitted_models", FittedModelsTest);

} // namespace ty::test

#include "fitted_models_test.moc"
