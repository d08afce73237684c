from sklearn.utils.estimator_checks import parametrize_with_checks

from cellfab import CorpseClassifier


@parametrize_with_checks([CorpseClassifier(), CorpseClassifier(solver="ga", generations=60)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)
