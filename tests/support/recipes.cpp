#include "tests/support/recipes.h"

#include <format>

namespace ty::test {
namespace {

std::vector<Recipe> layerRecipes() {
    return {
        {"Conv", "2x3x6x5", "filters=4"},
        {"Conv", "2x4x7x6", "filters=6; group=2; strides=2,1; dilations=1,2; bias=0"},
        {"Conv", "1x8x5x5", "filters=8; group=8"},
        {"Conv", "2x2x7", "filters=3; kernel_shape=2; strides=2; auto_pad=VALID"},
        {"Conv", "1x2x3x4x3", "filters=2; kernel_shape=2,2,2; strides=1,1,1"},
        {"Gemm", "3x5", "units=4"},
        {"Gemm", "3x5", "units=4; transB=0; bias=0"},
        {"Gemm", "5x3", "units=4; transA=1; alpha=0.5; beta=2"},
        {"Gemm", "5", "units=4"},
        {"MatMulNBits", "f32 3x16 | =u8 [[1, 35, 69, 103, 137, 171, 205, 239]] | =[0.5]",
         "K=16; N=1; block_size=16"},
        {"GroupQueryAttention",
         "f32 1x3x8 | f32 1x3x4 | f32 1x3x4 | f32 1x1x2x4 | f32 1x1x2x4 | =i32 [4] | =i32 5", "num_heads=2"},
        {"Sample", "f32 2x3x9 | =i64 [[4, 1, -1], [2, 2, -1]] | =i64 1",
         "temperature=0.5; repetition_penalty=1.5"},
        {"TranscriptRules", "f32 1x9 | =i64 [[4, 5, -1]] | =i64 1",
         "end_token=3; no_timestamps_token=5; opening=3"},
        {"Dropout", "4x6"},
        {"Dropout", "4x6", "scale=0"},
        {"Dropout", "4x6", "", Phase::Training},
        {"Dropout", "4x6", "scale=0", Phase::Training},
        {"BatchNormalization", "3x4x3x2"},
        {"BatchNormalization", "3x4x3x2", "", Phase::Training},
        {"BatchNormalization", "6x3", "affine=0", Phase::Training},
        {"LRN", "2x16x3x2", "alpha=0.8"},
        {"LRN", "2x5x3", "size=4; alpha=0.8; beta=0.6; bias=2"},
        {"Relu", "3x7"},
        {"Softmax", "3x5"},
        {"Softmax", "2x4x3", "axis=1"},
        {"MaxPool", "2x3x6x5", "kernel_shape=3,2; strides=2,1; pads=1,0,1,1"},
        {"MaxPool", "1x2x5x5", "ceil_mode=1"},
        {"MaxPool", "1x2x6x6", "dilations=2,2"},
        {"AveragePool", "2x3x6x5", "kernel_shape=3,3; pads=1,1,1,1"},
        {"AveragePool", "1x2x4x4",
         "kernel_shape=3,3; pads=1,1,1,1; ceil_mode=1; count_include_pad=1; divide=0"},
        {"GlobalAveragePool", "2x3x4x2"},
        {"GlobalMaxPool", "2x3x4x2"},
    };
}

std::vector<Recipe> mathsRecipes() {
    std::vector<Recipe> list{
        {"Div", "2x3 | positive 2x3"},
        {"Div", "3x1 | positive 2x1x4"},
        {"Sum", "2x3 | 2x3 | 2x3"},
        {"Sum", "table 2x3 3 2x1"},
        {"Max", "2x3 | 3 | scalar"},
        {"Neg", "2x3"},
        {"Round", "2x3"},
        {"Exp", "2x3"},
        {"Reciprocal", "positive 2x3"},
        {"Log", "positive 2x3"},
        {"MatMul", "3x4 | 4x2"},
        {"MatMul", "2x3x4 | 4x5"},
        {"MatMul", "2x3x4 | 2x4x5"},
        {"MatMul", "2x1x3x4 | 3x4x2"},
        {"MatMul", "4 | 2x4x3"},
        {"MatMul", "3x4 | 4"},
        {"ReduceMean", "2x3x4x2 | =i64 [2, 3]"},
        {"ArgMax", "3x4"},
        {"ArgMin", "3x4", "axis=0"},
        {"Not", "bool 2x3"},
    };
    for (const char* op : {"Add", "Sub", "Mul", "Sum", "Max", "Min"})
        list.insert(list.end(),
                    {{op, "2x3 | 2x3"}, {op, "2x3 | 3"}, {op, "3x1 | 2x1x4"}, {op, "scalar | 2x2"}});
    for (const char* op : {"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin"})
        list.insert(list.end(), {{op, "2x3"}, {op, "2x3x4 | =i64 [0, -1]", "keepdims=0"}});
    for (const char* op : {"Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Equal"})
        list.push_back({op, "2x3 | 3"});
    for (const char* op : {"And", "Or", "Xor"})
        list.push_back({op, "bool 2x3 | bool 3"});
    return list;
}

std::vector<Recipe> routingRecipes() {
    return {
        {"Constant", ""},
        {"IsTraining", ""},
        {"Switch", "2x3 | =false"},
        {"Merge", "2x3"},
        {"Module", "2x3"},
        {"Loop", "=i64 3 | =true | 2x3"},
        {"Identity", "2x3"},
        {"Flatten", "2x3x2"},
        {"Reshape", "2x3x2 | =i64 [3, -1]"},
        {"Squeeze", "1x3x1"},
        {"Unsqueeze", "2x3 | =i64 [1, -1]"},
        {"Transpose", "2x3x4", "perm=1,2,0"},
        {"Embedding", "=i64 [[1, 3], [1, 0]] | 5x3", "vocabulary=5; units=3"},
        {"Gather", "2x4x3 | =i64 [[1, -1], [1, 0]]", "axis=1"},
        {"Cast", "2x3", "to=11"},
        {"Concat", "2x3 | 2x1 | 2x2"},
        {"Concat", "table 2x3 1x3", "axis=0"},
        {"SequenceConstruct", "2x3 | 4"},
        {"SequenceAt", "table 2x3 4 5 | =i64 -2"},
        {"SequenceInsert", "table 2x3 4 | 3 | =i64 -1"},
        {"SequenceErase", "table 2x3 4 5 | =i64 0"},
        {"SequenceEmpty", ""},
        {"SequenceLength", "table 2 3"},
        {"SplitToSequence", "3x4"},
        {"SplitToSequence", "3x5 | =i64 2", "axis=1"},
        {"ConcatFromSequence", "table 2x3 2x3", "axis=1"},
        {"StringConcat", "string 2x1 | string 3"},
        {"Substr", "string 3 | =i64 2 | =i64 3"},
        {"DecodeRaw", "string 2", "to=5"},
        {"ImageDecoder",
         R"(="GIF89a\x01\x00\x01\x00\x80\x00\x00\x01\x02\x03\x00\x00\x00,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;")"},
    };
}

std::vector<Recipe> functionRecipes() {
    std::vector<Recipe> list{
        {"Gelu", "3x7"},
        {"Gelu", "3x7", "approximate=tanh"},
        {"ThresholdedRelu", "3x7", "alpha=0.2"},
        {"Shrink", "3x7", "bias=0.25"},
        {"HardSigmoid", "3x7", "alpha=0.9"},
        {"Sqrt", "positive 2x3"},
        {"Acosh", "above-one 2x3"},
        {"Clip", "3x7 | == -0.5 | == 0.25"},
        {"Clip", "3x7 | _ | scalar"},
        {"PRelu", "2x3x4"},
        {"Pow", "positive 2x3 | 3"},
        {"Pow", "2x3 | =i64 3"},
        {"Mod", "i32 2x3 | =i32 -7"},
        {"Mod", "i64 2x3 | =i64 7", "fmod=1"},
        {"Mean", "2x3 | 3 | scalar"},
        {"BitShift", "u8 2x3 | =u8 2"},
        {"BitwiseNot", "i32 2x3"},
        {"CumSum", "2x4"},
        {"CumSum", "3x2 | =i64 0", "exclusive=1; reverse=1"},
        {"CumProd", "2x4"},
        {"ReduceLogSum", "positive 2x3 | =i64 [1]"},
        {"Einsum", "2x3x4 | 2x5x4", "equation=bik,bjk->jbi"},
        {"Einsum", "2x3x3", "equation=...ii"},
        {"Einsum", "2x3x4", "equation=ijk->kij"},
        {"Einsum", "2x3x4 | 4x5", "equation=ijk,kl->i"},
        {"Einsum", "3x2x3 | 3", "equation=iji,i->ij"},
        {"Einsum", "2x1x3x4 | 1x5x4x2", "equation=...ij,...jk->...ik"},
        {"Einsum", "2x3x4 | 2x4x2", "equation=...ij,...jk"},
        {"Einsum", "2x1 | 2x3", "equation=ij,ij->i"},
        {"Einsum", "2x3 | 3x4 | 4x2 | scalar", "equation=ij,jk,kl,->li"},
        {"Det", "2x3x3"},
        {"DFT", "2x6x2"},
        {"STFT", "1x12x1 | =i64 3 | 4"},
        {"RandomUniform", ""},
        {"RandomNormal", ""},
    };
    for (const char* op : {"ReduceL1", "ReduceL2", "ReduceSumSquare", "ReduceLogSumExp", "ReduceProd"})
        list.push_back({op, "2x3x2 | =i64 [0, -1]"});
    for (const char* op : {"BitwiseAnd", "BitwiseOr", "BitwiseXor"})
        list.push_back({op, "u16 2x3 | u16 3"});
    return list;
}

std::vector<Recipe> shapeRecipes() {
    return {
        {"Shape", "2x3x4", "start=1"},
        {"Size", "2x3"},
        {"ConstantOfShape", "=i64 [2, 3]"},
        {"Range", ""},
        {"EyeLike", "2x3", "k=1"},
        {"OneHot", "=i64 [1, -1, 12]"},
        {"Slice", "4x5 | =i64 [3, 1] | =i64 [-9, 4] | =i64 [0, 1] | =i64 [-2, 1]"},
        {"Split", "2x5"},
        {"Expand", "3x1 | =i64 [2, 1, 4]"},
        {"Tile", "2x3 | =i64 [2, 2]"},
        {"DepthToSpace", "1x8x2x2"},
        {"SpaceToDepth", "1x2x4x2"},
        {"ReverseSequence", "3x2x2 | =i64 [3, 2]"},
        {"Pad", "2x3 | _ | scalar"},
        {"Pad", "3x4 | =i64 [2, -1, 1, 2]", "mode=reflect"},
        {"Trilu", "2x3x3 | =i64 1"},
        {"GatherElements", "3x2 | =i64 [[2, 0], [-1, 0]]"},
        {"GatherND", "2x3x2 | =i64 [[1], [-1]]", "batch_dims=1"},
        {"ScatterElements", "3x2 | =i64 [[2, 0], [2, 1]] | 2x2", "reduction=add"},
        {"Scatter", "3x2 | =i64 [[2, 0]] | 1x2"},
        {"ScatterND", "3x2 | =i64 [[2], [0]] | 2x2"},
        {"TensorScatter", "2x4x2 | 2x1x2 | =i64 [3, 1]"},
        {"Where", "bool 2x3 | 3 | 2x1"},
        {"NonZero", "bool 2x3"},
        {"Compress", "3x2 | =bool [true, false, true]", "axis=0"},
        {"Unique", "i64 40"},
        {"TopK", "2x5 | =i64 [3]"},
        {"CastLike", "2x3 | =f64 1"},
        {"BitCast", "i32 2x3", "to=12"},
        {"Optional", "2x3"},
        {"OptionalGetElement", "2x3"},
        {"OptionalHasElement", "2x3"},
        {"StringSplit", "string 3", "delimiter=1"},
    };
}

std::vector<Recipe> modelRecipes() {
    return {
        {"ConvTranspose", "2x3x3x2", "filters=4"},
        {"ConvTranspose", "1x4x3x3",
         "filters=6; group=2; kernel_shape=3,3; pads=1,0,1,1; output_padding=1,0; dilations=1,2; "
         "strides=2,1"},
        {"LayerNormalization", "2x3x8"},
        {"LayerNormalization", "2x3x4", "axis=1"},
        {"RMSNormalization", "2x3x4"},
        {"GroupNormalization", "2x4x3", "num_groups=2"},
        {"InstanceNormalization", "2x3x2x3"},
        {"LSTM", "4x2x3", "hidden_size=5"},
        {"LSTM", "4x2x3 | _ | _ | _ | _ | 2x2x5", "hidden_size=5; direction=bidirectional; layout=0"},
        {"LSTM", "2x4x3 | _ | _ | _ | =i32 [2, 4]", "hidden_size=5; direction=reverse"},
        {"GRU", "4x2x3", "hidden_size=5; direction=bidirectional"},
        {"GRU", "2x4x3 | _ | _ | _ | _ | 2x1x5", "hidden_size=5; linear_before_reset=0"},
        {"RNN", "4x2x3", "hidden_size=5; direction=reverse"},
        {"LpPool", "1x2x4x4"},
        {"GlobalLpPool", "1x2x3x2"},
        {"MaxUnpool", "1x1x1x2 | =i64 [[[[5, 2]]]]"},
        {"Col2Im", "1x4x4 | =i64 [3, 3] | =i64 [2, 2]"},
        {"Resize", "1x2x3x2"},
        {"Resize", "1x2x3x2", "mode=linear"},
        {"Resize", "1x2x5x4 | _ | =[0.6, 1.5]", "mode=cubic; antialias=1"},
        {"Upsample", "1x2x3x2"},
        {"GridSample", "1x2x3x4 | 1x2x3x2"},
        {"GridSample", "2x2x5 | 2x6x1"},
        {"GridSample", "1x1x2x3x2 | 1x2x1x2x3", "padding_mode=border"},
        {"RoiAlign", "2x2x5x5 | == [[0.5, 1, 4, 3]] | =i64 [1]", "output_height=2"},
        {"DeformConv", "1x2x3x3 | 2x2x2x2 | 1x8x2x2"},
        {"NonMaxSuppression", "f32 1x6x4 | f32 1x2x6"},
        {"QuantizeLinear", "f32 2x3"},
        {"DequantizeLinear", "u8 2x3 | =[0.5, 1, 2] | =u8 [1, 2, 3]"},
        {"DynamicQuantizeLinear", "f32 2x3"},
        {"MatMulInteger", "u8 2x3x9 | i8 9x5 | =u8 40"},
        {"QLinearMatMul", "u8 3x9 | =0.5 | =u8 40 | u8 9x5 | =0.25 | =u8 50 | =16 | =u8 128"},
        {"ConvInteger", "u8 1x4x4x4 | u8 6x2x2x2 | =u8 40", "group=2; pads=1,0,1,0"},
        {"QLinearConv", "u8 1x2x4x4 | =0.5 | =u8 40 | u8 3x2x2x2 | =[0.25, 0.5, 1] | =u8 [50, 50, 50] | =32 "
                        "| =u8 128 | i32 3"},
    };
}

std::vector<Recipe> fittedModelRecipes() {
    const std::string stump =
        "nodes_treeids=0,0,0; nodes_nodeids=0,1,2; nodes_featureids=1,0,0; nodes_values=0,0,0; "
        "nodes_modes=BRANCH_LEQ,LEAF,LEAF; nodes_truenodeids=1,0,0; nodes_falsenodeids=2,0,0; ";
    const std::string vectors = "support_vectors=1,0,0,1; coefficients=1,-1; rho=0.1; kernel_type=RBF; "
                                "kernel_params=0.5,0,0; ";
    return {
        {"Scaler", "4x2", "offset=1,2; scale=0.5,3"},
        {"Normalizer", "4x2", "norm=L2"},
        {"Binarizer", "f32 4x2"},
        {"Imputer", "i64 4x2", "imputed_value_int64s=5,6"},
        {"FeatureVectorizer", "4x2 | 4x3", "inputdimensions=3,2"},
        {"ArrayFeatureExtractor", "4x3 | =i64 [2, 0, 2]"},
        {"LabelEncoder", "i64 9", "keys_int64s=0,1; values_strings=a,b"},
        {"CategoryMapper", "i64 9", "cats_int64s=0,1; cats_strings=a,b"},
        {"OneHotEncoder", "i64 9", "cats_int64s=1,0"},
        {"ZipMap", "f32 4x2", "classlabels_strings=a,b"},
        {"LinearRegressor", "4x2", "coefficients=1,2,3,4; targets=2"},
        {"LinearClassifier", "f32 4x2", "coefficients=1,2,-3,4; intercepts=0,0.1; classlabels_ints=3,5"},
        {"SVMRegressor", "4x2", vectors + "n_supports=2"},
        {"SVMClassifier", "f32 4x2", vectors + "vectors_per_class=1,1; classlabels_strings=a,b"},
        {"TreeEnsembleRegressor", "f32 4x2",
         stump + "target_treeids=0,0; target_nodeids=1,2; target_ids=0,0; target_weights=1,2; n_targets=1"},
        {"TreeEnsembleClassifier", "f32 4x2",
         stump + "class_treeids=0,0; class_nodeids=1,2; class_ids=0,0; class_weights=0,1; "
                 "classlabels_int64s=3,5"},
        {"TreeEnsemble", "f32 4x2",
         "n_targets=1; tree_roots=0; nodes_featureids=0; nodes_splits=[0]; nodes_modes=u8 [0]; "
         "nodes_truenodeids=0; nodes_trueleafs=1; nodes_falsenodeids=1; nodes_falseleafs=1; "
         "leaf_targetids=0,0; "
         "leaf_weights=[1, 2]"},
        {"RegexFullMatch", "string 3", "pattern=.*1"},
        {"StringNormalizer", "string 3", "case_change_action=UPPER"},
        {"Tokenizer", "string 3", "tokenexp=[a-z]+"},
        {"TfIdfVectorizer", "i64 2x9", "pool_int64s=0,1; ngram_counts=0; ngram_indexes=1,0"},
    };
}

/// A positive grid has points both inside the picture and well beyond its edge.
std::vector<Recipe> gridSampleRecipes() {
    std::vector<Recipe> all;
    for (const char* mode : {"linear", "nearest", "cubic"}) {
        for (const char* padding : {"zeros", "border", "reflection"}) {
            for (const int aligns : {0, 1})
                all.push_back(
                    {"GridSample", "2x2x3x2 | positive 2x2x3x2",
                     std::format("mode={}; padding_mode={}; align_corners={}", mode, padding, aligns)});
        }
    }
    return all;
}

} // namespace

std::vector<Recipe> recipes() {
    std::vector<Recipe> all;
    for (const auto& list : {layerRecipes(), mathsRecipes(), routingRecipes(), functionRecipes(),
                             shapeRecipes(), modelRecipes(), fittedModelRecipes(), gridSampleRecipes()})
        all.insert(all.end(), list.begin(), list.end());
    return all;
}

} // namespace ty::test
