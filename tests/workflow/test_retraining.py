import numpy as np
import pytest
from helpers import made_up, prepared

from tuneline.execution.workers import Workers
from tuneline.families import FAMILIES
from tuneline.metrics.objective import Regression, Terms
from tuneline.metrics.table import METRICS
from tuneline.model.blend_spec import BlendSpec, MemberSpec
from tuneline.workflow.fitting import BlendJobs
from tuneline.workflow.retraining import Retraining

OBJECTIVE = Regression.of(METRICS["rmse"], Terms())
BOOSTING = {"n_estimators": 46, "learning_rate": 0.05, "colsample_bytree": 1}


def variance(outputs):
    return np.var(outputs, axis=0, ddof=1).mean()


@pytest.mark.parametrize(
    ("members", "refits"),
    [
        ([MemberSpec("forest", {"n_estimators": 24})], 4),
        ([MemberSpec("boosting", BOOSTING)], 8),
        ([MemberSpec("forest", {"n_estimators": 8}, 1 / 3)] * 3, 1),
    ],
    ids=["parts", "drafts", "one for three"],
)
def test_stand_ins_vary_as_much_as_whole_refits_do(tmp_path, members, refits):
    table = prepared(tmp_path, made_up("regression", 500))
    features = table.test_features
    with Workers(table.training, []) as workers:
        models = [
            BlendJobs(workers, FAMILIES, BlendSpec(members, seed), OBJECTIVE, False)
            .fitted([])
            .model
            for seed in range(8)
        ]
        own = [member(features) for member in models[0].members]
        retraining = Retraining(workers, FAMILIES, models[0], OBJECTIVE, refits)
        sources = retraining.luck(features, own, lambda outputs, _: outputs, [])
    measured = sum(one.weight * variance(one.outcomes) for one in sources)
    assert 2 / 3 < measured / variance([one.outputs(features) for one in models]) < 3 / 2
