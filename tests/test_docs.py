import re
from pathlib import Path

import arise_jax
from arise_jax import kernels

ROOT = Path(__file__).parents[1]


def test_the_examples_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    for page in ["README.md", "docs/api.md"]:
        for code in re.findall(r"```python\n(.*?)```", Path(page).read_text("utf-8"), re.DOTALL):
            exec(code, names)
    assert names["panel"].columns.str.startswith("marker_").all()
    assert names["components"].shape == (5, 400, 7)


def test_the_manual_lists_every_public_name():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in [*arise_jax.__all__, *kernels.__all__] if f"`{name}`" not in page] == []
