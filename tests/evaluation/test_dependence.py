import numpy as np
import pandas as pd
import pytest


def test_the_curves_follow_the_true_effects_and_show_no_rare_label(project):
    random = np.random.default_rng(0)
    shops = np.append(random.choice(["north", "south"], 980), ["Ann Lee"] * 20)
    frame = pd.DataFrame({"size": random.normal(50, 10, 1000), "shop": shops})
    frame["y"] = 2 * frame["size"] + 30 * (frame.shop == "south") + random.normal(0, 8, 1000)
    project.using(frame, {"tune.trials": 1, "evaluate.refits": 0})
    project.stages("prepare", "train", "tune", "evaluate")
    drawn = pd.DataFrame(project.json("plots/dependence")).query("model == 'trained'")
    sizes, shops = (drawn[drawn.column == name] for name in ("size", "shop"))
    assert np.polyfit(sizes.value, sizes.prediction, 1)[0] == pytest.approx(2, abs=0.1)
    means = shops.set_index("label").prediction
    assert set(means.index) == {"north", "south"}
    assert means["south"] - means["north"] == pytest.approx(30, abs=2)
