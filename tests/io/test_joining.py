import pytest

from arise_jax import InputError, read_data
from arise_jax.io.reading import with_blocks
from arise_jax.io.settings import ReadSettings
from arise_jax.support.findings import Audit


def matrix(names):
    return "gene¦" + "¦".join(names) + "\nALB¦" + "¦".join(str(number**2) for number in range(len(names))) + "\n"


def sheet(ids):
    return "id,group\n" + "".join(f"{one},{'ab'[row % 2]}\n" for row, one in reversed(list(enumerate(ids))))


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (["X1B", "P2.T", "P3"], ["1B", "P2-T", "P3"]),
        (["1B", "P2-T", "P3"], ["X1B", "P2.T", "P3"]),
        (["X001", "X01", "X1"], ["001", "01", "1"]),
        ([r"D:\runs\a1.raw", r"D:\runs\a10.raw", r"E:\b1.raw"], ["a1", "a10", "b1"]),
        (["a1", "a10", "b1"], ["a1.CEL.gz", "a10.CEL.gz", "b1.CEL.gz"]),
        (["a1 Peak area", "a10 Peak area", "b1 Peak area"], ["a1", "a10", "b1"]),
        (["lab_a1_profile", "lab_a10_profile", "lab_b1_profile"], ["a1", "a10", "b1"]),
        (["a_S1_L001", "b_S2_L001", "c_S3_L002"], ["a", "b", "c"]),
        (["GSM1_liver.CEL", "GSM12_gut.CEL", "GSM2_gut.CEL"], ["GSM1", "GSM12", "GSM2"]),
        (["ko_1", "KO_2", "wt_1"], ["KO-1", "KO-2", "WT-1"]),
        ([f"TCGA.AB.000{n}.01A.11R" for n in range(3)], [f"TCGA-AB-000{n}" for n in range(3)]),
        ([f"TCGA-AB-0001-{n}A-11R" for n in ("01", "06", "11")], [f"TCGA-AB-0001-{n}" for n in ("01", "06", "11")]),
    ],
)
def test_changed_ids_are_joined_with_a_note(with_sheet, names, ids):
    data = with_sheet(matrix(names), sheet(ids))
    assert data.X["ALB"].to_dict() == dict(zip(ids, [0, 1, 4], strict=True))
    assert data.y.tolist() == ["a", "b", "a"]
    assert "one to one, in another spelling" in data.notes[-1]


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (["P.1", "Q"], ["P-1", "P+1", "Q"]),
        (["a/S1.bam", "b/S1.bam", "a/S2.bam"], ["S1", "S2"]),
        (["TCGA-AB-0001-01A", "TCGA-AB-0001-11A", "TCGA-AB-0002-01A"], ["TCGA-AB-0001", "TCGA-AB-0002"]),
    ],
)
def test_ids_that_do_not_match_one_to_one_are_refused(with_sheet, names, ids):
    with pytest.raises(InputError, match="do not match one to one"):
        with_sheet(matrix(names), sheet(ids))


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (["A+", "B+", "C+"], ["A-", "B-", "C-"]),
        (["001", "002", "003"], ["1", "2", "3"]),
        (["P1_pre", "P2_pre", "P3_pre", "P1_post"], ["P1", "P2", "P3"]),
    ],
)
def test_other_samples_are_not_taken_for_other_spellings(with_sheet, names, ids):
    with pytest.raises(InputError, match="No sample ID is in both files"):
        with_sheet(matrix(names), sheet(ids))


def test_row_numbers_do_not_match_the_ends_of_names(with_sheet):
    with pytest.raises(InputError, match="No sample ID is in both files"):
        with_sheet(matrix(["X1", "X2", "X3"]), ",id,group\n1,p,a\n2,q,b\n3,r,a\n")


def test_patients_whose_samples_are_of_several_types_get_a_warning(with_sheet):
    data = with_sheet(matrix(["TCGA-AB-0001-01A", "TCGA-AB-0002-11A"]), sheet(["TCGA-AB-0001", "TCGA-AB-0002"]))
    assert "TCGA types '01', '11'" in data.notes[-1]


def test_only_leftovers_on_both_sides_get_a_warning(with_sheet):
    names = list("abcdef")
    assert not with_sheet(matrix(names), sheet("ab")).findings
    assert not with_sheet(matrix("ab"), sheet(names)).findings
    assert with_sheet(matrix(names), sheet("abcxyz")).findings[0].message.startswith("3 sample IDs of the matrix and 3")


def test_the_notes_on_a_block_speak_of_the_first_matrix(saved):
    data = read_data(saved(matrix(["P-1", "P-2", "P-3"]), "rna.txt"), samples_in="columns")
    files = {"more": saved(matrix(["P.1", "P.2", "the sheet"]), "more.txt")}
    notes = with_blocks(data, "rna", files, ReadSettings(), Audit())[0].notes
    assert "Block 'more': Left out 1 sample in the matrix but not in the first matrix: 'the sheet'." in notes
    # The sample that the block lacks is not left out.
    assert [note for note in notes if "lacks" in note or "P-3" in note] == ["The block 'more' lacks 'P-3'."]
