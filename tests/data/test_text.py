import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from helpers import made_up, prepared
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import tuneline
from tuneline.data.tokens import token_codes, token_slots, tokens_of
from tuneline.execution import texts
from tuneline.families.text_model import fit_text, responses_of
from tuneline.model.terms import term_counts
from tuneline.model.transforms.transform import FitRows

LETTERS = list("bcdfghjklmnpqrstvwxz")
CHARACTERS = [chr(0x4E00 + one) for one in range(20)]
LINEAR = {"models": ["linear"], "trials": 1}


def reviews(rows=500, alphabet=LETTERS, space=" ", seed=0):
    """Twelve words each. The tone is the sum of their effects, and only 20 words have one."""
    random = np.random.default_rng(0)
    words = np.array(["".join(one) for one in random.choice(alphabet, (150, 4))])
    effects = np.append(np.resize([1, -1], 20), np.zeros(130))
    chosen = np.random.default_rng(seed + 1).integers(150, size=(rows, 12))
    return pd.Series(map(space.join, words[chosen]), name="note"), effects[chosen].sum(axis=1)


def noise(rows, scale=1.0):
    return np.random.default_rng(9).normal(0, scale, rows)


def fitted(cells, target, groups=None, weights=None):
    groups = np.arange(len(cells), dtype=np.uint64) if groups is None else groups
    rows = FitRows(np.empty((len(cells), 0)), np.empty(0, int), target, 0, groups, weights)
    return fit_text(token_slots(cells, 32), rows, responses_of(rows))


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don't BUY it!", ["don't", "buy", "it", "!"]),
        ("Don’t, Crème", ["don't", "crème"]),
        ("很好ＯＫ吃", ["很", "好", "ok", "吃"]),
        ("बहुत अच्छा", ["बहुत", "अच्छा"]),
    ],
)
def test_tokens(text, tokens):
    assert tokens_of(text) == tokens


@given(st.lists(st.text("aZ9 '_!é\u0301ß很ｶ😀\n", max_size=30), min_size=1, max_size=5))
def test_any_text_is_read_alike_alone_and_among_others(cells):
    slots = token_slots(cells, 8)
    alone = np.vstack([token_slots([one], 8) for one in cells])
    np.testing.assert_array_equal(slots, alone)
    counts = np.bincount(token_codes(slots)[0], minlength=len(cells))
    assert counts.tolist() == [min(len(tokens_of(one)), 8) for one in cells]


def test_prose_is_text_and_neither_ids_nor_repeated_phrases_are(tmp_path):
    random = np.random.default_rng(0)
    frame = made_up().assign(
        note=reviews(300)[0],
        chinese=reviews(300, CHARACTERS, "")[0],
        seldom=reviews(300)[0].where(np.arange(300) % 20 == 0),
        answer=random.choice(["agree with it very much", "do not agree with it at all"], 300),
        uuid_like=[f"{one:032x}" for one in random.integers(2**62, size=300)],
        spaced=[f"GB{one % 97:02} WEST {one:04} {one * 7:04}" for one in range(300)],
        link=[f"https://example.com/some/long/path/{one}" for one in range(300)],
        person=[" ".join(one.split()[:2]) for one in reviews(300)[0]],
    )
    result = prepared(tmp_path, frame)
    kinds = {one.name: one.kind for one in result.training.schema.columns}
    assert {one for one in kinds if kinds[one] == "text"} == {"note", "chinese", "seldom"}
    assert kinds["answer"] == "category"
    assert result.columns_left_out.keys() == {"uuid_like", "spaced", "link", "person"}


@pytest.mark.parametrize(
    ("alphabet", "space", "counted"),
    [
        (LETTERS, " ", {"ngram_range": (1, 2)}),
        (CHARACTERS, "", {"analyzer": "char", "ngram_range": (1, 3)}),
    ],
)
def test_it_is_as_good_as_tf_idf_with_logistic_regression(alphabet, space, counted):
    (cells, tone), (new, new_tone) = reviews(500, alphabet, space), reviews(500, alphabet, space, 1)
    labels = tone + noise(500, 0.5) > 0.5
    peer = make_pipeline(TfidfVectorizer(**counted), LogisticRegression(C=10)).fit(cells, labels)
    model = tuneline.Classifier(**LINEAR).fit(cells.to_frame(), labels)
    ours, theirs = model.predict_proba(new.to_frame())[:, 1], peer.predict_proba(new)[:, 1]
    assert roc_auc_score(new_tone > 0, ours) >= roc_auc_score(new_tone > 0, theirs) > 0.8


def test_words_are_learnt_beside_a_column_that_explains_far_more():
    cells, tone = reviews(900)
    frame = pd.DataFrame({"note": cells, "area": noise(900)})
    target = 10 * frame.area + tone
    model = tuneline.Regressor(**LINEAR).fit(frame[:600], target[:600])
    effects, predictions = model.explain(frame[600:]), model.predict(frame[600:])
    assert np.std(predictions - target[600:]) < 0.5 * tone.std()
    assert np.corrcoef(effects.note, tone[600:])[0, 1] > 0.85
    assert abs(effects.note.mean()) < 0.3
    assert effects.sum(axis=1).to_numpy() == pytest.approx(predictions)


@pytest.mark.parametrize(
    ("task", "said"),
    [
        ("binary", {"yes": ["cancelled", "left", "moved"], "no": [""]}),
        ("many", {"low": ["low"], "mid": ["mid"], "high": ["high"]}),
    ],
)
def test_a_text_whose_words_name_the_class_is_asked_about(tmp_path, task, said):
    frame = made_up(task, 500)
    endings = [said[label][row % len(said[label])] for row, label in enumerate(frame.y)]
    frame["note"] = reviews(500)[0] + " " + endings
    with pytest.raises(tuneline.TunelineError, match="'note' restates the target"):
        prepared(tmp_path, frame)
    assert prepared(tmp_path, frame, keep=["note"]).training.schema.text_slices()


def test_a_row_is_scored_by_a_fit_that_saw_neither_it_nor_its_group():
    cells, groups = reviews(150)[0].repeat(4), np.arange(150, dtype=np.uint64).repeat(4)
    target = noise(150).repeat(4)
    assert fitted(cells, target).strength > 0.5
    assert fitted(cells, target, groups).strength < 0.1


def test_heavy_rows_decide_a_words_effect():
    cells, tone = reviews(600)
    is_heavy = np.arange(600) % 3 == 0
    found = fitted(cells, np.where(is_heavy, tone, -tone), weights=np.where(is_heavy, 50.0, 1))
    assert np.corrcoef(found.out_of_fold[:, 0], tone)[0, 1] > 0.5


@pytest.mark.parametrize(
    ("rows", "is_kept"), [([0, 10], False), ([0, 1, 2, 3], False), ([0, 10, 20], True)]
)
def test_a_word_is_kept_only_if_three_groups_use_it(rows, is_kept):
    cells, tone = reviews(300)
    cells[rows] += " okonkwo"
    groups = np.arange(300, dtype=np.uint64) // np.uint64(10)
    known = fitted(cells, tone, groups).scorer.vocabulary.terms
    own = next(term_counts(token_slots(["okonkwo"], 32))).terms
    assert np.isin(own, known).any() == is_kept


@pytest.mark.parametrize("split", [{}, {"time": "day"}])
def test_each_fold_is_fitted_once_and_on_its_training_rows_alone(tmp_path, monkeypatch, split):
    cells, tone = reviews(300)
    frame = pd.DataFrame({"note": cells, "day": np.arange(300), "y": tone + noise(300)})
    rows = prepared(tmp_path, frame, split).training
    scores, unseen = texts.TextFits(rows).scores(1)["note"], ~rows.trained_in(1)
    rows.target[unseen] *= -1
    np.testing.assert_array_equal(texts.TextFits(rows).scores(1)["note"], scores)

    fits = []
    monkeypatch.setattr(texts, "fit_text", lambda *given: fits.append(1) or fit_text(*given))
    tuneline.Regressor(models=["linear"], trials=3, folds=3, **split).fit(
        frame[["note", "day"]], frame.y
    )
    assert len(fits) == 3 + 1


def test_no_word_reaches_git_or_a_model_and_empty_texts_are_predicted(project):
    cells, tone = reviews(300)
    frame = made_up().assign(note=cells, y=np.digitize(tone, [-0.5, 0.5]))
    project.using(frame, {"train.model": "boosting"}).stages()
    assert (
        project.json("test")["trained"]["accuracy"] > project.json("test")["baseline"]["accuracy"]
    )
    stored = [path.read_bytes() for path in (project / "metrics").rglob("*.json")]
    for path in (project / "models").glob("*.skops"):
        with zipfile.ZipFile(path) as archive:
            stored += map(archive.read, archive.namelist())
    found = {word.decode() for one in stored for word in re.findall(rb"\b[a-z]{4}\b", one)}
    assert "note" in found
    assert found.isdisjoint(" ".join(cells).split())

    frame.assign(note=[cells[0], "", "wholly new", "..."] * 75).to_csv(project / "new.csv")
    project.tuneline("predict", "new.csv", "--output", "out.csv", "--explain", 1)
    assert pd.read_csv(project / "out.csv").p_0.between(0, 1).all()
    frame.assign(note="").to_csv(project / "new.csv")
    assert "'note' is empty" in project.refusal("predict", "new.csv", "--output", "out.csv")
