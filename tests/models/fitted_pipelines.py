"""Pipelines of scikit-learn and boosted trees, as skl2onnx and onnxmltools convert them by default."""

from collections.abc import Iterator
from typing import Any

import lightgbm
import numpy as np
import onnxmltools
import skl2onnx
import xgboost
from onnxmltools.convert.common import data_types as booster_types
from operator_cases import ML, Case
from skl2onnx.common.data_types import FloatTensorType, Int64TensorType, StringTensorType
from sklearn import (
    calibration,
    cluster,
    compose,
    decomposition,
    ensemble,
    feature_extraction,
    feature_selection,
    impute,
    linear_model,
    naive_bayes,
    neighbors,
    neural_network,
    preprocessing,
    svm,
    tree,
)
from sklearn.pipeline import make_pipeline

TRAINED = 160
TOLERANCE = 1e-4

random = np.random.default_rng(0)
FEATURES = random.standard_normal((TRAINED + 70, 6), dtype=np.float32)
WITH_GAPS = np.where(random.random(FEATURES.shape) < 0.1, np.nan, FEATURES)
NUMBERS = FEATURES[:, 0] * FEATURES[:, 1] + FEATURES[:, 2] + random.normal(0, 0.3, len(FEATURES))
LABELS = {
    "two classes": (NUMBERS > 0).astype(np.int64),
    "named classes": np.array(["low", "middle", "high"])[np.digitize(NUMBERS, [-0.5, 0.5])],
}


def converted(
    estimator: Any, features: np.ndarray, targets: np.ndarray, task: str = "", **options: Any
) -> Case:
    np.random.seed(0)  # Estimators without a seed of their own draw from this.
    estimator.fit(features[:TRAINED], targets[:TRAINED])
    steps = [step for _, step in estimator.steps] if hasattr(estimator, "steps") else [estimator]
    name = " + ".join(type(step).__name__ for step in steps)
    model = skl2onnx.to_onnx(estimator, features[:1], **options)
    return Case(f"{name} {task}", model, {"X": features[TRAINED:]}, TOLERANCE)


def classifiers() -> Iterator[Case]:
    for task, labels in LABELS.items():
        for estimator in (
            make_pipeline(preprocessing.StandardScaler(), linear_model.LogisticRegression()),
            make_pipeline(preprocessing.MinMaxScaler(), svm.SVC()),
            make_pipeline(preprocessing.RobustScaler(), svm.SVC(kernel="poly", probability=True)),
            make_pipeline(preprocessing.Normalizer(), linear_model.LogisticRegression()),
            svm.LinearSVC(),
            make_pipeline(preprocessing.Binarizer(), naive_bayes.BernoulliNB()),
            make_pipeline(decomposition.PCA(3), neighbors.KNeighborsClassifier()),
            make_pipeline(feature_selection.SelectKBest(k=3), tree.DecisionTreeClassifier()),
            naive_bayes.GaussianNB(),
            linear_model.RidgeClassifier(),
            neural_network.MLPClassifier(max_iter=20),
            calibration.CalibratedClassifierCV(svm.LinearSVC(), cv=2),
            ensemble.RandomForestClassifier(20),
            ensemble.GradientBoostingClassifier(n_estimators=10),
            ensemble.AdaBoostClassifier(n_estimators=3),
        ):
            yield converted(estimator, FEATURES, labels, task)


def regressors_and_transformers() -> Iterator[Case]:
    for estimator in (
        make_pipeline(preprocessing.PolynomialFeatures(), linear_model.LinearRegression()),
        # Without a penalty, one-hot columns get huge coefficients, whose f32 sum depends on its order.
        make_pipeline(preprocessing.KBinsDiscretizer(encode="onehot-dense"), linear_model.Ridge()),
        make_pipeline(preprocessing.MaxAbsScaler(), svm.SVR()),
        svm.OneClassSVM(),
        ensemble.ExtraTreesRegressor(10),
        ensemble.GradientBoostingRegressor(n_estimators=20),
        cluster.KMeans(3),
    ):
        yield converted(estimator, FEATURES, NUMBERS)
    # The converter asks for this opset.
    yield converted(ensemble.IsolationForest(n_estimators=3), FEATURES, NUMBERS, target_opset={"": 21, ML: 3})
    yield converted(make_pipeline(impute.SimpleImputer(), linear_model.Lasso(0.1)), WITH_GAPS, NUMBERS)
    yield converted(ensemble.RandomForestRegressor(5), FEATURES, FEATURES[:, :2], "two targets")


def mixed_columns() -> Case:
    colours = np.array(["red", "green", "blue"], object)[random.integers(3, size=(len(FEATURES), 1))]
    counts = random.integers(4, size=(len(FEATURES), 1))
    columns = compose.make_column_transformer(
        (preprocessing.StandardScaler(), [0]),
        (preprocessing.OneHotEncoder(), [1]),
        (preprocessing.OrdinalEncoder(), [2]),
    )
    inputs = {"size": FEATURES[:, :1], "colour": colours, "count": counts}
    pipeline = make_pipeline(columns, linear_model.LogisticRegression())
    pipeline.fit(np.hstack(list(inputs.values())), LABELS["two classes"])
    kinds = [kind([None, 1]) for kind in (FloatTensorType, StringTensorType, Int64TensorType)]
    model = skl2onnx.convert_sklearn(pipeline, initial_types=list(zip(inputs, kinds, strict=True)))
    return Case("ColumnTransformer + LogisticRegression", model, inputs, TOLERANCE)


def text_classifier() -> Case:
    words = ["Good", "bad", "film", "a", "plot,", "NOT", "café", "very", "slow!", "42"]
    texts = np.array([" ".join(random.choice(words, random.integers(1, 9))) for _ in range(40)], object)
    vectorizer = feature_extraction.text.TfidfVectorizer(ngram_range=(1, 2))
    pipeline = make_pipeline(vectorizer, naive_bayes.MultinomialNB())
    pipeline.fit(texts[:30], [int("Good" in text) for text in texts[:30]])
    # ONNX Runtime needs the locale to be installed, and the default one often is not.
    model = skl2onnx.to_onnx(
        pipeline,
        initial_types=[("X", StringTensorType([None]))],
        options={id(vectorizer): {"locale": "C.UTF-8"}},
    )
    return Case("TfidfVectorizer + MultinomialNB", model, {"X": texts[30:]}, TOLERANCE)


def boosted_trees() -> Iterator[Case]:
    types = [("X", booster_types.FloatTensorType([None, FEATURES.shape[1]]))]
    tasks = {
        "two classes": LABELS["two classes"],
        "three classes": np.digitize(NUMBERS, [-0.5, 0.5]),
        "numbers": NUMBERS,
    }
    for task, targets in tasks.items():
        regresses = task == "numbers"
        for kind, options, convert in (
            (xgboost.XGBRegressor if regresses else xgboost.XGBClassifier, {}, onnxmltools.convert_xgboost),
            (
                lightgbm.LGBMRegressor if regresses else lightgbm.LGBMClassifier,
                {"verbose": -1},
                onnxmltools.convert_lightgbm,
            ),
        ):
            booster = kind(n_estimators=15, n_jobs=1, **options).fit(WITH_GAPS[:TRAINED], targets[:TRAINED])
            yield Case(
                f"{kind.__name__} {task}",
                convert(booster, initial_types=types),
                {"X": WITH_GAPS[TRAINED:]},
                TOLERANCE,
            )


def cases() -> Iterator[Case]:
    yield from classifiers()
    yield from regressors_and_transformers()
    yield mixed_columns()
    yield text_classifier()
    yield from boosted_trees()
