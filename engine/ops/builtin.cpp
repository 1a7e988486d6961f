#include "engine/ops/builtin.h"

#include "engine/ops/families.h"

namespace ty {

namespace {

Registry& sharedRegistry() {
    static Registry registry = [] {
        using namespace ops;
        Registry filled;
        for (const auto add : {addInterface,
                               addConvolution,
                               addLinear,
                               addEmbedding,
                               addConvTranspose,
                               addRecurrent,
                               addCachedAttention,
                               addTokenChoice,
                               addDropout,
                               addBatchNorm,
                               addNormalisation,
                               addLocalResponseNorm,
                               addControl,
                               addBodyNodes,
                               addActivations,
                               addSoftmax,
                               addFunctions,
                               addPiecewise,
                               addPooling,
                               addUnpooling,
                               addArithmetic,
                               addMatrixProduct,
                               addPowers,
                               addEinsum,
                               addDeterminant,
                               addSum,
                               addLogic,
                               addBits,
                               addReductions,
                               addRunningTotals,
                               addConcat,
                               addTables,
                               addOptionals,
                               addViews,
                               addRearranging,
                               addPadding,
                               addSlicing,
                               addIndexing,
                               addScatter,
                               addFiltering,
                               addTopK,
                               addGenerators,
                               addRandomDraws,
                               addFourier,
                               addResize,
                               addSampling,
                               addSuppression,
                               addCast,
                               addQuantisation,
                               addIntegerLayers,
                               addBlockProduct,
                               addStrings,
                               addDecoders,
                               addLosses,
                               addAuxiliaryLosses,
                               addGradientControls,
                               addFakeQuantisation,
                               addRowSteps,
                               addBackwardSteps,
                               addLoopSteps,
                               addUpdateSteps,
                               addShardSteps,
                               addTextFeatures,
                               addNgrams,
                               addMelWeights,
                               addFeatureTransforms,
                               addEncoders,
                               addLinearModels,
                               addSupportVectorMachines,
                               addTreeEnsembles})
            add(filled);
        return filled;
    }();
    return registry;
}

} // namespace

const Registry& builtinOperators() { return sharedRegistry(); }

void registerOperator(Operator definition) { sharedRegistry().add(std::move(definition)); }

} // namespace ty
