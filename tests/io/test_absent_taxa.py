"""A taxon that new samples lack is 0, but a table with other names is never turned into zeros."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from arise_jax import load_model, read_data
from arise_jax.data.absent import offer_of_zeros, with_absent_as_zero
from arise_jax.support.findings import FindingWarning
from arise_jax.support.messages import InputError

ASKED = ["absent-as-zero"]
OTUS = ["Otu1", "Otu2", "Otu3", "Otu4"]
TAXA = [f"k__B|p__Firmicutes|s__Genus_{letter}" for letter in "abcd"]


def table(names, values=(0, 5)):
    return pd.DataFrame(dict.fromkeys(names, values))


def test_a_profiles_format_needs_no_option(saved):
    header = "name¦taxonomy_id¦taxonomy_lvl¦kraken_assigned_reads¦added_reads¦new_est_reads¦fraction_total_reads\n"
    file = saved(header + "Ga one¦11¦S¦1¦1¦7¦0.5\nGb one¦12¦S¦1¦1¦8¦0.5\n", "N1.bracken")
    data = read_data(file, features=["Ga two", "Ga one"])
    assert data.X.to_dict("index") == {"N1": {"Ga one": 7, "Ga two": 0}}
    assert [(one.code, one.features) for one in data.findings] == [("absent-as-zero", ("Ga two",))]
    # A namesake with another ID is another taxon.
    assert read_data(file, features=["Ga one [99]", "Gb one"]).X.loc["N1", "Ga one [99]"] == 0
    few = ["Ga one", "Gc one", "Gd one"]
    with pytest.raises(InputError, match=r"So few agree.*accept='absent-as-zero'"):
        read_data(file, features=few)
    assert read_data(file, features=few, accept=ASKED).X[few].to_numpy().tolist() == [[7, 0, 0]]


def test_any_other_table_needs_the_users_word(saved):
    file = saved("sample,Otu1,Otu2,Otu3\nN1,1,0,3\nN2,4,5,9\n")
    X = read_data(file, features=OTUS).X
    assert "Otu4" not in X
    assert "accept='absent-as-zero'" in offer_of_zeros(X, OTUS)
    assert read_data(file, features=OTUS, accept=ASKED).X["Otu4"].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (table(["ASV1", "ASV2"]), "name its features otherwise"),
        (table(["Otu1", "ASV2"]), "name its features otherwise"),
        (table(OTUS[:3], (-1.5, 2.5)), "logarithms"),
    ],
)
def test_zeros_are_neither_offered_nor_given_where_they_make_no_sense(X, message):
    assert not offer_of_zeros(X, OTUS)
    with pytest.raises(InputError, match=message):
        with_absent_as_zero(X, OTUS, ASKED)


def test_lineages_show_a_profile_unless_it_is_cut_down_or_holds_ct():
    assert with_absent_as_zero(table(TAXA[:3]), TAXA, ())[0][TAXA[3]].tolist() == [0, 0]
    for X in (table(TAXA[:1]), table(TAXA[:3], (25.5, 31.5))):
        assert with_absent_as_zero(X, TAXA, ())[0] is X


def test_a_taxon_in_a_renamed_phylum_is_not_absent(saved):
    names = [*TAXA[:3], TAXA[3].replace("Firmicutes", "Bacillota")]
    file = saved("clade_name¦N1¦N2\n" + "".join(f"{name}¦1¦2\n" for name in names))
    with pytest.raises(InputError, match="'s__Genus_d' is there in another lineage"):
        read_data(file, features=TAXA)


def test_a_folder_of_plain_files_can_be_told_so(saved, with_sheet, tmp_path):
    saved("Otu1¦5\nOtu3¦2\n", "S1.txt")
    saved("Otu1¦2\nOtu2¦3\n", "S2.txt")
    assert "accept='absent-as-zero'" in with_sheet(tmp_path).findings[0].message
    np.testing.assert_array_equal(with_sheet(tmp_path, accept=ASKED).X, [[5, 2, 0], [2, 0, 3]])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_models_advice_gives_the_predictions_of_the_whole_table():
    model = load_model(Path(__file__).parents[1] / "released/models/format_2_continuous_clr")
    names = model.required_features
    whole = pd.DataFrame(np.random.default_rng(0).poisson(30, (4, len(names))), columns=names).assign(**{names[-1]: 0})
    with pytest.raises(InputError, match="accept='absent-as-zero'"):
        model.predict(whole.iloc[:, :-1])
    with pytest.warns(FindingWarning, match="They count as 0"):
        predicted = model.predict(whole.iloc[:, :-1], accept=[*ASKED, "off-scale"])
    assert predicted["predicted"].notna().all()
    pd.testing.assert_frame_equal(predicted, model.predict(whole, accept="off-scale"))
