from dataclasses import astuple

import numpy as np
import polars as pl
import pytest

from examples.bioage.simulate import simulate
from tests.training.bioage.support import example_people, scores_of
from training.bioage.card import validation_lines
from training.bioage.validation import HeldOut, validate


def held_out(people, value):
    columns = "age", pl.col("sex") == "male", "death_years", "death"
    age, sex, time, event = people.select(columns).cast(pl.Float64).to_numpy().T
    value = people.select(value).to_series().cast(float).to_numpy()
    return HeldOut("test", value, age, sex, people["id"].to_numpy(), {"death": (time, event)})


def test_prognosis_matches_r_and_counts_each_person_once(reference):
    found = validate(held_out(example_people(), "true_age")).prognoses[0]
    assert found.people == 1000
    assert found.c_index == pytest.approx(reference["c_index"])
    assert found.c_index_of_age == pytest.approx(reference["c_index_of_age"])
    assert astuple(found.hazard_ratio_given_age_and_sex) == pytest.approx(reference["hazard_ratio"])


def test_ageing_rates_are_by_sex_and_band():
    value = pl.col("age") * pl.when(sex="male").then(1.4).otherwise(1) + 2
    bands = validate(held_out(example_people(), value)).bands
    assert [b.ages for b in bands] == ["under 45", "45 to 64", "65 to 74", "75 and over"] * 2
    for band in bands:
        rate = 1.4 if band.group == "men" else 1
        assert (band.rate_between_people, band.rate_within_people) == pytest.approx((rate, rate))
    assert [band.mean for band in bands[:4]] == pytest.approx([2] * 4)


def test_the_card_says_when_age_alone_does_as_well():
    findings = validate(held_out(example_people(), "age"))
    line = validation_lines(findings, in_years=True)[2]
    assert "no better than age alone" in line
    assert "not estimable" in line


def test_cross_validation_is_not_fooled_by_noise_or_by_repeat_visits(fit):
    rng = np.random.default_rng(41)
    noise = pl.DataFrame(rng.normal(size=(100, 20)), schema=[f"m{i}" for i in range(20)])
    people = noise.with_row_index("id").with_columns(age=rng.integers(40, 90, 100))
    artefact = fit(pl.concat([people] * 4), "mlr", inputs=["m*"])
    in_training = np.corrcoef(scores_of(artefact, people).value, people["age"])[0, 1]
    assert artefact.manifest.metrics["validation"]["correlation_with_age"] < 0.2 < in_training


def test_one_table_can_be_parted_into_fitted_and_later_rows(fit):
    more = 'where = "id <= 400"\n[validation]\ndata = "people.csv"\nwhere = "id > 400"'
    people = simulate(600, seed=42)
    found = fit(people, "kdm", more).manifest.metrics["validation"]
    assert found["rows"] == (people["id"] > 400).sum()


def test_tables_of_one_name_each_keep_their_hash(fit, tmp_path):
    (tmp_path / "later").mkdir()
    simulate(300, seed=43).write_csv(tmp_path / "later" / "people.csv")
    artefact = fit(simulate(300, seed=42), "kdm", 'validation.data = "later/people.csv"')
    hashes = artefact.manifest.provenance.data_sha256
    assert hashes["people.csv"] != hashes["later/people.csv"]


def test_later_data_is_scored_by_the_final_model(fit, tmp_path):
    later = simulate(600, seed=43).with_columns(pl.col("sbp") + 15)
    later.write_csv(tmp_path / "later.csv")
    more = '[validation]\ndata = "later.csv"\nwhere = "age >= 50"'
    artefact = fit(simulate(600, seed=42), "pca", more)
    older = later.filter(pl.col("age") >= 50)
    found = artefact.manifest.metrics["validation"]
    assert (found["data"], found["rows"]) == ("later.csv", len(older))
    assert found["mean"] == pytest.approx(
        np.mean(scores_of(artefact, older).value - older["age"].to_numpy())
    )
