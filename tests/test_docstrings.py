"""Each public function documents its arguments, and the examples in public docstrings run."""

import doctest
import inspect
import re
import shutil

import pytest

import eyesets
import eyesets.builder
import eyesets.synthetic

PUBLIC = {
    f"{module.__name__}.{name}": item
    for module in (eyesets, eyesets.builder, eyesets.synthetic)
    for name in module.__all__
    if inspect.isfunction(item := getattr(module, name)) or inspect.isclass(item)
}


def examples_of(name):
    return [test for test in doctest.DocTestFinder().find(PUBLIC[name], name) if test.examples]


@pytest.mark.parametrize("name", [name for name in PUBLIC if inspect.isfunction(PUBLIC[name])])
def test_a_function_lists_its_arguments_and_has_an_example(name):
    listed = re.findall(r"^    \**(\w+):", inspect.getdoc(PUBLIC[name]) or "", re.MULTILINE)
    assert set(inspect.signature(PUBLIC[name]).parameters) <= set(listed)
    assert examples_of(name)


@pytest.mark.parametrize("name", [name for name in PUBLIC if examples_of(name)])
def test_the_examples_give_what_they_show(name, built_sample, hub):
    for test in examples_of(name):
        for dataset in set(re.findall(r'"\./(palm|gamma|refuge|drive|chase)"', test.docstring)):
            shutil.copytree(built_sample(dataset), dataset, dirs_exist_ok=True)
        test.globs = {"eyesets": eyesets, "__name__": "example"}
        runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
        assert runner.run(test).failed == 0
