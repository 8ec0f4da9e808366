"""The estimators against scikit-learn's own, and under its checks."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import widemargin
import widemargin.sklearn as ours
from widemargin.sklearn import SVC, SVR, AutoClassifier, AutoRegressor, NuSVC

pytestmark = pytest.mark.filterwarnings("ignore::widemargin.WidemarginWarning")

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal(1, 2, (90, 4)), RANDOM.normal(1, 2, (200, 4))
NUMBERS = X[:, 0] - X[:, 1] + RANDOM.normal(size=90)
WORDS = np.array(["d", "b", "c", "a"])[np.argsort(np.argsort(NUMBERS)) * 4 // 90]
TWO = np.where(NUMBERS > 1, "high", "low")
WEIGHTS = RANDOM.uniform(0.5, 2, 90)
FORMS = {
    "SVC": ("SVC", TWO),
    "SVC of four": ("SVC", WORDS),
    "NuSVC": ("NuSVC", TWO),
    "NuSVC of four": ("NuSVC", WORDS),
    "SVR": ("SVR", NUMBERS),
    "NuSVR": ("NuSVR", NUMBERS),
    "OneClassSVM": ("OneClassSVM", None),
}


def dense(values):
    return values.toarray() if sparse.issparse(values) else values


def both(form, rows=X, weights=None, **params):
    name, y = FORMS[form]
    return [getattr(each, name)(tol=1e-8, **params).fit(rows, y, weights) for each in (ours, svm)]


def assert_alike(own, peer, new=NEW):
    for method in ("predict", "decision_function", "score_samples"):
        assert hasattr(own, method) == hasattr(peer, method)
        if hasattr(peer, method):
            found, wanted = getattr(own, method)(new), getattr(peer, method)(new)
            assert found == pytest.approx(wanted, abs=2e-3), method


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
def test_the_parameters_and_defaults_are_scikit_learns(name):
    wanted = getattr(svm, name)().get_params()
    wanted |= {"probability": False} if "probability" in wanted else {}
    assert getattr(ours, name)().get_params() == wanted


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("form", FORMS)
def test_answers_and_attributes_are_scikit_learns(form, layout):
    own, peer = both(form, layout(X), WEIGHTS)
    assert own.certificate_.status == "optimal"
    assert_alike(own, peer, layout(NEW))
    names = ["support_", "support_vectors_", "n_support_", "dual_coef_", "intercept_", "offset_"]
    for name in [*names, "classes_", "class_weight_", "shape_fit_", "fit_status_", "coef_"]:
        found, wanted = getattr(own, name, None), getattr(peer, name, None)
        assert sparse.issparse(found) == sparse.issparse(wanted), name
        assert dense(found) == pytest.approx(dense(wanted), abs=2e-3), name


@pytest.mark.parametrize("form", FORMS)
def test_linear_weights_are_scikit_learns(form):
    own, peer = both(form, X + 3, kernel="linear")
    assert own.coef_ == pytest.approx(peer.coef_, rel=1e-3, abs=2e-3)
    assert own.intercept_ == pytest.approx(peer.intercept_, rel=1e-3, abs=2e-3)


@pytest.mark.parametrize(
    "params",
    [
        {"gamma": "auto", "C": 5},
        {"kernel": "poly", "degree": 2, "coef0": 1},
        {"kernel": "sigmoid", "gamma": 0.002, "C": 30},
        {"kernel": rbf_kernel},
        {"class_weight": {"a": 3}},
        {"decision_function_shape": "ovo"},
        {"break_ties": True},
        {"C": np.inf},
    ],
    ids=lambda params: "-".join(params),
)
def test_parameters_mean_the_same(params):
    assert_alike(*both("SVC of four", **params))


def test_balanced_class_weights_ignore_the_rows_weights():
    assert_alike(*both("SVC", weights=WEIGHTS, class_weight="balanced"))


def test_the_certificate_bounds_scikit_learns_objective():
    own, peer = both("SVC", gamma=0.1)
    (alphas,), kernel = peer.dual_coef_, rbf_kernel(peer.support_vectors_, gamma=0.1)
    objective = np.abs(alphas).sum() - alphas @ kernel @ alphas / 2
    assert [own.certificate_.dual, own.certificate_.primal] == pytest.approx([objective] * 2)


@pytest.mark.parametrize("form", FORMS)
def test_a_precomputed_kernel(form):
    own, peer = both(form, rbf_kernel(X), kernel="precomputed")
    assert_alike(own, peer, rbf_kernel(NEW, X))
    assert own.support_.tolist() == peer.support_.tolist()


@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
def test_rows_and_classes_of_no_weight_take_no_part(kernel):
    kept = (WORDS != "b") & (WEIGHTS > 0.7)
    rows, new = (X, NEW) if kernel == "rbf" else (rbf_kernel(X), rbf_kernel(NEW, X))
    own = SVC(kernel=kernel, gamma=0.25).fit(rows, WORDS, kept)
    peer = svm.SVC(gamma=0.25, tol=1e-8).fit(X[kept], WORDS[kept])
    assert own.decision_function(new) == pytest.approx(peer.decision_function(NEW), abs=2e-3)
    assert own.support_.tolist() == np.flatnonzero(kept)[peer.support_].tolist()


def test_probabilities_follow_the_scores_and_leave_predictions_alone():
    model = SVC(probability=True).fit(X, TWO)
    ranked = model.predict_proba(NEW)[np.argsort(model.decision_function(NEW)), 1]
    assert (np.diff(ranked) >= 0).all()
    assert ranked[0] < 0.1 < 0.9 < ranked[-1]
    assert (model.predict(NEW) == SVC().fit(X, TWO).predict(NEW)).all()
    assert not hasattr(SVC(**svm.SVC().get_params()), "predict_proba")


def test_max_iter_stops_the_solver_with_a_warning_and_verbose_draws_a_bar(capsys):
    random = np.random.default_rng(0)
    model = SVC(C=1e4, max_iter=5, verbose=True)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model.fit(random.random((1500, 5)), random.integers(0, 2, 1500))
    assert (model.fit_status_, model.certificate_.status) == (1, "time_limit")
    assert "training" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (SVC(C=0), "C"),
        (SVC(C=np.nan), "C"),
        (SVC(gamma="wide"), "gamma"),
        (SVC(gamma=-1), "gamma"),
        (SVC(kernel="gauss"), "kernel"),
        (SVC(kernel="precomputed"), "square"),
        (SVC(kernel="linear", C=np.inf), "finite C"),
        (SVC(class_weight={0: -1}), "class_weight"),
        (SVR(C=np.inf), "finite C"),
        (NuSVC(nu=0.9), "at most"),
        (AutoClassifier(drop=["nothing"]), "no such column"),
    ],
)
def test_bad_parameters_are_value_errors(model, words):
    with pytest.raises(ValueError, match=words):
        model.fit(X, (np.arange(90) % 3 == 0).astype(int))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        *(SVC(), NuSVC(), SVR(), ours.NuSVR(), ours.OneClassSVM(), SVR(gamma=0.1)),
        # Validation repeats each fit five times, and changes no answer.
        *(AutoClassifier(validation=False), AutoRegressor(validation=False)),
    ],
    ids=repr,
)
def test_check_estimator_fails_only_where_it_is_said_to(estimator):
    expected = ours.expected_failed_checks(estimator)
    results = check_estimator(estimator, expected_failed_checks=expected)
    assert {each["check_name"] for each in results if each["status"] == "xfail"} == {*expected}


def test_pipelines_searches_and_ensembles():
    def search(kind):
        steps = make_pipeline(StandardScaler(), kind(tol=1e-8))
        return GridSearchCV(steps, {"svc__C": [0.1, 10]}, cv=3).fit(X, WORDS)

    own, peer = search(SVC), search(svm.SVC)
    assert own.cv_results_["mean_test_score"] == pytest.approx(peer.cv_results_["mean_test_score"])
    assert (pickle.loads(pickle.dumps(own)).predict(NEW) == peer.predict(NEW)).all()
    bags = [BaggingClassifier(kind(), 3, random_state=0).fit(X, TWO) for kind in (SVC, svm.SVC)]
    assert (bags[0].predict(NEW) == bags[1].predict(NEW)).mean() > 0.98
    by_matrix = cross_val_score(SVC(kernel="precomputed"), X @ X.T, TWO, cv=3)
    assert by_matrix == pytest.approx(cross_val_score(svm.SVC(kernel="linear"), X, TWO, cv=3))


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(1)
    words = ["the parcel came late and broken", "a quick and kind answer to my call", "it will do"]
    return pd.DataFrame(
        {
            "x": X[:, 0],
            "y": np.where(np.arange(90) % 15, X[:, 1], np.nan),
            "plan": pd.Categorical(random.choice(["basic", "plus", None], 90)),
            "born": pd.Timestamp("1980") + pd.to_timedelta(random.integers(0, 9000, 90), "D"),
            "note": [f"{random.choice(words)} on day {k}" for k in range(90)],
        },
        index=random.permutation(90),
    )


def test_an_automatic_classifier_is_the_librarys_job_on_a_raw_frame(frame):
    labels = pd.Series(TWO, frame.index, name="level")
    fitted = AutoClassifier().fit(frame, labels)
    model = widemargin.train(frame.assign(level=labels), "level", params={"probability": True})
    assert fitted.model_.info["validation"] == model.info["validation"]
    for each in (fitted, pickle.loads(pickle.dumps(fitted))):
        assert each.predict(frame).tolist() == model.predict(frame).tolist()
        wanted = model.probabilities(frame)[["high", "low"]].to_numpy()
        assert each.predict_proba(frame) == pytest.approx(wanted)


def test_types_correct_how_a_column_is_read():
    rows = pd.DataFrame({"bill": [f"${value + 20:.2f}" for value in NUMBERS]})
    model = AutoClassifier(types={"bill": "number"}, validation=False).fit(rows, TWO)
    assert model.predict(pd.DataFrame({"bill": ["$17.17", "$24.24"]})).tolist() == ["low", "high"]


def test_automatic_estimators_in_searches(frame):
    grid = {"params": [{"C": 1e-4}, {"C": 3}]}
    base = AutoRegressor(validation=False, drop=["note"])
    search = GridSearchCV(base, grid, cv=3).fit(frame, NUMBERS)
    assert search.best_params_ == {"params": {"C": 3}}
    assert search.best_score_ > 0.5
    scored = clone(AutoClassifier(probability=False, validation=False, drop=["note"]))
    assert cross_val_score(scored, frame, TWO, cv=3, scoring="roc_auc").min() > 0.8


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize("labels", [["9", "10"], ["NA", "None"], [True, False], [2.0, -1.0]])
def test_labels_keep_their_type_and_order_for_any_kind_of_rows(labels):
    y = np.array(labels)[(X[:, 0] > 1).astype(int)]
    kinds = [X, pd.DataFrame(X, columns=[*"abcd"]), pl.DataFrame(X, schema=[*"abcd"])]
    for rows in kinds:
        model = AutoClassifier(probability=False, validation=False).fit(rows, y)
        for asked in kinds:
            assert model.predict(asked).dtype == y.dtype
            assert model.score(asked, y) > 0.9
            assert ((model.decision_function(asked) > 0) == (y == np.unique(y)[1])).mean() > 0.9


def test_without_scikit_learn_the_error_names_the_extra():
    code = "import sys; sys.modules['sklearn'] = None; import widemargin.sklearn"
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "widemargin[sklearn]" in ended.stderr.splitlines()[-1]
