import pytest

from arise_jax import read_data

SHEET = "sample,group\nS3,b\nS1,a\nS4,b\nS2,a\n"


@pytest.fixture
def saved(tmp_path):
    """Saves text, with a tab for each ¦."""

    def saved(text, name="table.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text.replace("¦", "\t"), "utf-8", newline="")
        return tmp_path / name

    return saved


@pytest.fixture
def with_sheet(saved):
    """Reads text or a file with a sheet that has the samples S1 to S4 in another order."""

    def with_sheet(matrix, sheet=SHEET, **options):
        file = saved(matrix) if isinstance(matrix, str) else matrix
        return read_data(file, "group", samples=saved(sheet, "sheet.csv"), **options)

    return with_sheet
