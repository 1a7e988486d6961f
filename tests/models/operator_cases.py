"""Models of one node, for the forms of operators that no tool writes by default."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

Tensors = dict[str, np.ndarray]

MICROSOFT = "com.microsoft"
ML = "ai.onnx.ml"
random = np.random.default_rng(0)


@dataclass(frozen=True)
class Case:
    name: str
    model: onnx.ModelProto
    inputs: Tensors
    tolerance: float = 1e-5
    """As a fraction of the largest expected magnitude."""


@dataclass(frozen=True)
class Stored:
    """An input that is an initializer."""

    values: np.ndarray


Operand = np.ndarray | Stored | None


def single(
    op: str,
    operands: list[Operand],
    outputs: str = "y",
    domain: str = MICROSOFT,
    version: int = 1,
    **attributes: Any,
) -> Case:
    """`outputs` has their names, separated by commas. The first axis of each input is open."""
    names = ["" if operand is None else f"x{port}" for port, operand in enumerate(operands)]
    fed = {
        name: values for name, values in zip(names, operands, strict=True) if isinstance(values, np.ndarray)
    }
    graph = helper.make_graph(
        [helper.make_node(op, names, outputs.split(","), domain=domain, **attributes)],
        op,
        [
            helper.make_tensor_value_info(
                name,
                helper.np_dtype_to_tensor_dtype(values.dtype),
                [f"{name}_rows", *values.shape[1:]][: values.ndim],
            )
            for name, values in fed.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in outputs.split(",") if name],
        [
            numpy_helper.from_array(operand.values, name)
            for name, operand in zip(names, operands, strict=True)
            if isinstance(operand, Stored)
        ],
    )
    opsets = [helper.make_opsetid(*entry) for entry in ({domain: version} | {"": 21}).items()]
    settings = {name: value for name, value in attributes.items() if isinstance(value, int | str)}
    shapes = " ".join("x".join(map(str, values.shape)) for values in fed.values())
    return Case(
        f"{op} {shapes} {settings}", helper.make_model(graph, opset_imports=opsets, ir_version=10), fed
    )


def floats(*shape: int) -> np.ndarray:
    return random.standard_normal(shape, dtype=np.float32)


def weights(*shape: int) -> Stored:
    return Stored(floats(*shape) / 2)


def reals(count: int) -> list[float]:
    return [float(value) for value in floats(count)]


def i32(values: Any) -> np.ndarray:
    return np.array(values, np.int32)


def u8(*shape: int) -> np.ndarray:
    return random.integers(256, size=shape, dtype=np.uint8)


def small_i8(*shape: int) -> Stored:
    """Larger weights would saturate in ONNX Runtime on a processor without VNNI."""
    return Stored(random.integers(-60, 60, shape, np.int8))


def scale(*shape: int) -> Stored:
    return Stored(np.asarray(random.uniform(0.01, 0.02, shape), np.float32))


def scale_and_zero() -> list[Operand]:
    return [scale(), Stored(np.array(random.integers(100, 150), np.uint8))]


def fused_layers() -> Iterator[Case]:
    for activation, settings in (
        ("Relu", []),
        ("Clip", [-1.0, 0.5]),
        ("HardSigmoid", [0.3, 0.4]),
        ("LeakyRelu", [0.2]),
    ):
        operands: list[Operand] = [floats(2, 4, 5, 5), weights(6, 2, 3, 3), weights(6), floats(2, 6, 3, 3)]
        options = {"activation_params": settings} if settings else {}
        yield single("FusedConv", operands, "y", MICROSOFT, 1, group=2, activation=activation, **options)
    yield single(
        "FusedGemm",
        [floats(3, 4), weights(5, 4), weights(5)],
        transB=1,
        alpha=0.5,
        activation="Elu",
        activation_alpha=0.7,
    )
    for a, b, batch in product((0, 1), repeat=3):
        cubes: list[Operand] = [floats(3, 3, 3, 3), floats(3, 3, 3, 3)]
        yield single("FusedMatMul", cubes, transA=a, transB=b, transBatchA=batch, transBatchB=b, alpha=0.3)
    yield single("Gelu", [floats(2, 9)])
    yield single("QuickGelu", [floats(2, 9)])
    yield single("BiasGelu", [floats(2, 9), weights(9)])
    yield single("FastGelu", [floats(2, 9), weights(9)])


def norms() -> Iterator[Case]:
    rows: list[Operand] = [floats(2, 3, 8), floats(2, 3, 8), weights(8), weights(8)]
    yield single("SkipLayerNormalization", [*rows, weights(8)], "y,,,sum", epsilon=0.1)
    yield single("SkipLayerNormalization", [rows[0], floats(3, 8), rows[2]])
    yield single("SkipSimplifiedLayerNormalization", rows, "y,,,sum")
    yield single("SimplifiedLayerNormalization", [rows[0], rows[2]], domain="", epsilon=0.1)
    ids, places = i32([[1, 4, 2], [0, 3, 3]]), i32([[1, 0, 1], [1, 0, 0]])
    words, positions, gamma, beta = weights(5, 8), weights(4, 8), weights(8), weights(8)
    yield single(
        "EmbedLayerNormalization",
        [ids, places, words, positions, weights(2, 8), gamma, beta, places],
        "y,lengths,sum",
    )
    yield single(
        "EmbedLayerNormalization",
        [ids, None, words, positions, None, gamma, beta, None, places[:1]],
        "y,lengths",
    )


def attention() -> Iterator[Case]:
    tokens, matrix, bias = floats(2, 3, 8), weights(8, 24), weights(24)
    masks = [
        None,
        i32([3, 2]),
        i32([3, 2, 1, 0]),
        i32([[0, 1, 1], [1, 1, 0]]),
        i32(random.integers(2, size=(2, 3, 3)) | np.eye(3, dtype=int)),
    ]
    for mask, causal in product(masks, (0, 1)):
        yield single(
            "Attention",
            [tokens, matrix, bias, mask],
            num_heads=2,
            unidirectional=causal,
            mask_filter_value=-3.0,
        )
    yield single(
        "Attention",
        [tokens, matrix, bias, None, floats(2, 2, 2, 4, 4)],
        "y,present",
        num_heads=2,
        unidirectional=1,
    )
    yield single(
        "Attention",
        [tokens, matrix, bias, None, None, floats(1, 2, 3, 3)],
        num_heads=2,
        qkv_hidden_sizes=[6, 6, 12],
        scale=0.3,
    )
    input_scale, input_zero = scale_and_zero()
    yield single(
        "QAttention",
        [u8(2, 3, 8), small_i8(8, 24), bias, input_scale, scale(24), masks[3], input_zero],
        num_heads=2,
    )

    past: list[Operand] = [floats(2, 2, 4, 4), floats(2, 2, 4, 4)]
    yield single(
        "MultiHeadAttention",
        [tokens, floats(2, 5, 8), floats(2, 5, 12), weights(28), i32([5, 3])],
        num_heads=2,
    )
    yield single(
        "MultiHeadAttention", [tokens, floats(2, 5, 8), floats(2, 5, 8)], num_heads=2, unidirectional=1
    )
    yield single("MultiHeadAttention", [tokens, *past, bias], num_heads=2)
    yield single(
        "MultiHeadAttention",
        [tokens, floats(2, 3, 8), floats(2, 3, 8), bias, None, floats(2, 1, 3, 7), *past],
        "y,keys,values",
        num_heads=2,
        unidirectional=1,
    )

    places = [np.array([2]), np.array([[0, 1, 5], [3, 3, 2]])]
    for shape, interleaved, rotated in product([(2, 3, 16), (2, 2, 3, 8)], (0, 1), (0, 4)):
        caches = [weights(6, (rotated or 8) // 2) for _ in range(2)]
        yield single(
            "RotaryEmbedding",
            [floats(*shape), places[interleaved], *caches],
            interleaved=interleaved,
            rotary_embedding_dim=rotated,
            num_heads=2 if rotated else 0,
        )


def quantised() -> Iterator[Case]:
    def operand(*shape: int) -> list[Operand]:
        return [u8(*shape), *scale_and_zero()]

    yield single(
        "DynamicQuantizeMatMul",
        [floats(2, 3, 8), small_i8(8, 5), scale(5), Stored(np.ones(5, np.int8)), weights(5)],
    )
    input_scale, input_zero = scale_and_zero()
    yield single(
        "MatMulIntegerToFloat",
        [u8(2, 3, 8), u8(2, 8, 5), input_scale, scale(), input_zero, scale_and_zero()[1]],
    )
    for direction, count in ("reverse", 1), ("bidirectional", 2):
        states = [weights(count, 32), None, floats(count, 2, 4), floats(count, 2, 4), None]
        zeros = Stored(np.zeros((count, 16), np.int8))
        matrices = [small_i8(count, 6, 16), small_i8(count, 4, 16)]
        yield single(
            "DynamicQuantizeLSTM",
            [floats(5, 2, 6), *matrices, *states, scale(count, 16), zeros, scale(count, 16), zeros],
            "y,hidden,cell",
            hidden_size=4,
            direction=direction,
        )

    for op in "QLinearAdd", "QLinearMul":
        yield single(op, [*operand(2, 6), *operand(6), *scale_and_zero()])
    yield single("QLinearSigmoid", [*operand(2, 6), *scale_and_zero()])
    yield single("QLinearLeakyRelu", [*operand(2, 6), *scale_and_zero()], alpha=0.3)
    for last in 0, 1:
        pooled = [*operand(2, 4, 5, 6), *scale_and_zero()]
        yield single("QLinearAveragePool", pooled, kernel_shape=[2, 3], pads=[1, 0, 0, 1], channels_last=last)
        yield single("QLinearGlobalAveragePool", pooled, channels_last=last)
    for opset in 12, 13:
        steps = [Stored(np.array(1 / 256, np.float32)), Stored(np.array(0, np.uint8))]
        yield single("QLinearSoftmax", [*operand(2, 3, 4), *steps], axis=1, opset=opset)
    yield single("QLinearConcat", [*scale_and_zero(), *operand(2, 3), *operand(2, 2)], axis=1)
    yield single("QLinearWhere", [floats(2, 6) > 0, *operand(2, 6), *operand(2, 6), *scale_and_zero()])
    filters = [small_i8(4, 3, 2, 2), scale(), Stored(np.array(0, np.int8))]
    yield single("QLinearConv", [*operand(2, 5, 6, 3), *filters, *scale_and_zero()], channels_last=1)
    yield single("NhwcMaxPool", [u8(2, 5, 6, 3)], kernel_shape=[2, 3], strides=[2, 1])
    yield single("QuantizeLinear", [floats(2, 3), scale(3), Stored(np.array([1, 2, 3], np.int16))], axis=1)
    yield single("DequantizeLinear", operand(2, 3))


def feature_steps() -> Iterator[Case]:
    def step(op: str, *operands: np.ndarray, version: int = 3, **attributes: Any) -> Case:
        return single(op, list(operands), "y", ML, version, **attributes)

    rows, words = floats(4, 3), np.array([["b", "x"], ["", "a"]], object)
    for norm in "MAX", "L1", "L2":
        yield step("Normalizer", np.vstack([rows, -np.abs(rows), 0 * rows]), norm=norm)
    yield step("Scaler", np.arange(6).reshape(2, 3), offset=[0.5], scale=[3.0])
    yield step("Binarizer", rows, threshold=0.2)
    yield step("Imputer", np.array([[1, 7], [7, 2]]), imputed_value_int64s=[3, 4], replaced_value_int64=7)
    yield step("FeatureVectorizer", rows, rows + 1, inputdimensions=[2, 5])
    yield step("ArrayFeatureExtractor", rows[0], np.array([[2], [0]]))
    yield step("OneHotEncoder", np.abs(rows) * 2, cats_int64s=[2, 0])
    yield step("CategoryMapper", words, cats_strings=["a", "b"], cats_int64s=[5, 6], default_int64=9)
    yield step("CategoryMapper", np.array([6, 1]), cats_strings=["a", "b"], cats_int64s=[5, 6])
    yield step("LabelEncoder", words, version=1, classes_strings=["a", "b"])
    for version in 2, 4:
        keys = np.array([-0.0, np.nan, 2, 3], np.float32)
        yield step(
            "LabelEncoder",
            keys,
            version=version,
            keys_floats=[0.0, np.nan, 2.0],
            values_strings=["a", "b", "c"],
        )


def fitted_models() -> Iterator[Case]:
    rows = floats(9, 3)
    for transform in "NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO":
        yield single(
            "LinearClassifier",
            [rows],
            "y,z",
            ML,
            coefficients=reals(3),
            intercepts=[0.1],
            classlabels_strings=["no", "yes"],
            post_transform=transform,
        )
        yield single(
            "LinearRegressor",
            [rows],
            "y",
            ML,
            coefficients=[0.0] * 3 + reals(6),
            targets=3,
            post_transform=transform,
        )
        yield single(
            "SVMClassifier",
            [rows],
            "y,z",
            ML,
            support_vectors=reals(9),
            vectors_per_class=[1, 2],
            coefficients=reals(3),
            rho=[0.1],
            kernel_type="SIGMOID",
            kernel_params=[0.5, 0.1, 0.0],
            classlabels_ints=[4, 7],
            post_transform=transform,
        )
    yield single(
        "LinearRegressor",
        [rows],
        "y",
        ML,
        coefficients=[0.05] * 3,
        intercepts=[0.9 - float(rows.sum(1).max()) / 20],
        post_transform="PROBIT",
    )
    yield single(
        "SVMRegressor",
        [rows],
        "y",
        ML,
        coefficients=reals(3),
        rho=[0.1],
        kernel_params=[0.0] * 3,
        one_class=1,
    )

    # Each tree is one test, and the features hit its threshold or are missing.
    modes = ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"] * 2
    features = np.array([[-1], [0], [1], [np.nan]], np.float32)
    trees: dict[str, Any] = {
        "nodes_treeids": [tree for tree in range(12) for _ in range(3)],
        "nodes_nodeids": [0, 1, 2] * 12,
        "nodes_featureids": [0] * 36,
        "nodes_values": [0.0] * 36,
        "nodes_modes": [name for mode in modes for name in (f"BRANCH_{mode}", "LEAF", "LEAF")],
        "nodes_truenodeids": [1, 0, 0] * 12,
        "nodes_falsenodeids": [2, 0, 0] * 12,
        "nodes_missing_value_tracks_true": [0] * 18 + [1] * 18,
    }

    def leaves(prefix: str, targets: list[int], values: list[float]) -> dict[str, Any]:
        lists = {
            "treeids": [at // 2 for at in range(24)],
            "nodeids": [1, 2] * 12,
            "ids": targets,
            "weights": values,
        }
        return trees | {f"{prefix}_{name}": value for name, value in lists.items()}

    for aggregate in "SUM", "AVERAGE", "MIN", "MAX":
        yield single(
            "TreeEnsembleRegressor",
            [features],
            "y",
            ML,
            3,
            n_targets=2,
            base_values=[0.5, 2.0],
            aggregate_function=aggregate,
            **leaves("target", [0, 1, 1] * 8, reals(24)),
        )
    for target, values, transform in product(
        (0, 1), (reals(24), [abs(x) / 18 for x in reals(24)]), ("NONE", "LOGISTIC")
    ):
        yield single(
            "TreeEnsembleClassifier",
            [features],
            "y,z",
            ML,
            3,
            classlabels_int64s=[4, 7],
            post_transform=transform,
            **leaves("class", [target] * 24, values),
        )


def text() -> Iterator[Case]:
    lines = np.array(["ab abc,  é1 a", "", "x;abc\n", "abc", "٣"], object)
    for pattern in r"\w+", r"(?i)A(?P<rest>B|BC)", r"\d|.*\p{L}1 a", r"x;.*":
        yield single("RegexFullMatch", [lines], domain="", pattern=pattern)
    common: dict[str, Any] = {"pad_value": "#", "mark": 1}
    yield single("Tokenizer", [lines], tokenexp="ab|abc|[a-z]", mincharnum=2, **common)
    yield single("Tokenizer", [lines], tokenexp=".", mincharnum=1, **common)
    yield single("Tokenizer", [lines], separators=[" +", "[,;]"], mincharnum=1, **common)
    for locale in "C", "C.UTF-8":
        yield single(
            "StringNormalizer",
            [lines],
            domain="",
            case_change_action="UPPER",
            stopwords=["ABC"],
            locale=locale,
        )
    for mode in "TF", "IDF", "TFIDF":
        yield single(
            "TfIdfVectorizer",
            [i32([[1, 2, 1, 3, 2], [3, 3, 1, 0, 2]])],
            domain="",
            mode=mode,
            min_gram_length=1,
            max_gram_length=2,
            max_skip_count=1,
            ngram_counts=[0, 2],
            ngram_indexes=[2, 0, 1],
            pool_int64s=[1, 3, 1, 2],
            weights=[0.5, 2.0, 8.0],
        )


def cases() -> Iterator[Case]:
    for family in fused_layers, norms, attention, quantised, feature_steps, fitted_models, text:
        yield from family()
