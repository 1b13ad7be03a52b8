"""The installed package has the right version and datasets, and imports only what it should."""

import ast
import graphlib
import json
from importlib.metadata import version

import eyesets
from helpers import CHECKOUT, cli, python, write


def test_the_command_prints_the_installed_version():
    assert cli("--version").out.split() == ["eyesets", version("eyesets")]


def test_a_users_script_named_gamma_py_is_not_imported_as_the_dataset():
    script = "import eyesets\nprint('ran')\ntry: eyesets.build('gamma', sample=True)\n"
    script += "except eyesets.EyesetsError as error: print(error)"
    said = python(write("gamma.py", script.encode())).out
    assert said.count("ran") == 1
    assert "gamma.py hides the gamma package" in said


def test_imports_go_one_way():
    graph = {}
    for file in (CHECKOUT / "eyesets").rglob("*.py"):
        part = file.relative_to(CHECKOUT / "eyesets").parts[0].removesuffix(".py")
        nodes = ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        modules = (node.module.split(".") for node in nodes if isinstance(node, ast.ImportFrom))
        used = {parts[1] for parts in modules if parts[0] == "eyesets" and parts[1:]}
        graph.setdefault(part, set()).update(used - {part})
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("_plan") < order.index("_build")
    assert "_build" not in graph["_score"]


def test_help_does_not_import_datasets():
    assert " datasets" not in python("-X", "importtime", "-m", "eyesets", "--help").err


def test_the_list_command_describes_every_dataset():
    listed = json.loads(cli("list", "--json").out)
    assert {name: (item["photographs"], item["can_download"]) for name, item in listed.items()} == {
        "chase": (28, True),
        "drishti": (101, False),
        "drive": (40, False),
        "gamma": (300, False),
        "hrf": (45, True),
        "idrid": (516, False),
        "idrid-lesions": (81, False),
        "les-av": (22, True),
        "palm": (1200, True),
        "papila": (488, True),
        "refuge": (1200, False),
        "rite": (40, False),
        "stare": (20, True),
    }
    assert cli("list").out == f"{eyesets.available()}\n"
    assert (
        "drive: 40 photographs\n  Annotations: masks: vessel (two observers), fov\n  Licence: No "
        "licence named\n  How to get it: By hand, from https://drive.grand-challenge.org/\n"
    ) in cli("list").out


def test_an_entry_point_with_a_mistyped_class_is_named(monkeypatch):
    write("mine-1.dist-info/METADATA", b"Metadata-Version: 2.1\nName: mine\nVersion: 1")
    write("mine-1.dist-info/entry_points.txt", b"[eyesets.datasets]\nmine = palm.builder:Plam")
    monkeypatch.syspath_prepend(".")
    assert "palm.builder:Plam" in cli("list").err


def test_an_old_requests_does_not_warn_of_a_new_chardet():
    warning = "urllib3 (2.5.0) or chardet (7.8.0)/charset_normalizer (3.4.4) doesn't match"
    write("requests.py", f"import warnings\nwarnings.warn({warning!r})".encode())
    assert warning in python("-c", "import requests").err
    assert python("-c", "import eyesets, requests").err == ""
