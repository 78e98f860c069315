"""Following a message's advice gives the right result. The cases are in `advice/`."""

import ast
import re
from collections import defaultdict
from importlib import import_module
from inspect import signature
from pathlib import Path
from pkgutil import iter_modules

import pytest

from arise_jax import InputError, read_data
from tests.io import advice

PARAMETERS = signature(read_data).parameters
# As `option` spells them in Python: `name`, or name='value'.
OPTION = re.compile(r"""`(\w+)`|\b(\w+)=('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
CASES = {
    f"{module.name}: {name}": case
    for module in iter_modules(advice.__path__)
    for name, case in import_module(f"{advice.__name__}.{module.name}").CASES.items()
}


def advised(message):
    """The values that the message gives for each option that it names."""
    values = defaultdict(list)
    for bare, name, value in OPTION.findall(message):
        if (bare or name) in PARAMETERS:
            values[bare or name] += [ast.literal_eval(value)] if value else []
    return values


def followed(parameter, values, case):
    """What a user would now give for the option."""
    if parameter in case.fill:
        assert case.fill[parameter] in values or not values, "The message has a value, so the case must use it."
        return case.fill[parameter]
    if PARAMETERS[parameter].default is False:
        return True
    assert values, f"The message gives no value for {parameter}, so the case must fill one in."
    if "Sequence" not in str(PARAMETERS[parameter].annotation):
        return values[0]
    before = case.given.get(parameter, [])
    return list(dict.fromkeys([*values, *([before] if isinstance(before, str) else before)]))


def message_of(matrix, options, pattern):
    try:
        said = read_data(matrix, **options).notes
    except InputError as error:
        said = [str(error)]
    found = [message for message in said if re.search(pattern, message)]
    assert found, said
    return found[0]


@pytest.mark.parametrize("name", CASES)
def test_the_advice_leads_to_the_right_result(name, saved, tmp_path):
    case = CASES[name]
    for file, content in case.files.items():
        content(tmp_path / file) if callable(content) else saved(content, file)
    matrix = tmp_path / Path(next(iter(case.files))).parts[0]
    sheet = next((tmp_path / file for file in case.files if file.startswith("sheet")), None)
    options = {"samples": sheet, **case.given}

    message = message_of(matrix, options, case.says)
    values = advised(message)
    assert set(values) == set(" ".join(case.ways).split()), message
    for way, is_right in case.ways.items():
        added = {parameter: followed(parameter, values[parameter], case) for parameter in way.split()}
        assert is_right(read_data(matrix, **options | added)), added
