"""The installed package has the right version and datasets, and imports only what it should."""

import ast
import graphlib
import json
import re
import sys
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


BY_TASK = {
    "Pathologic myopia": {"palm": 1200},
    "Glaucoma": {"gamma": 300, "refuge": 1200, "drishti": 101, "papila": 488},
    "Diabetic retinopathy": {
        "aptos": 5590,
        "ddr": 13673,
        "deepdrid": 2000,
        "eyepacs": 88702,
        "idrid": 516,
        "idrid-lesions": 81,
        "messidor2": 1748,
    },
    "Several diseases": {"odir": 8000, "rfmid": 3200},
    "Vessels": {"chase": 28, "drive": 40, "hrf": 45, "les-av": 22, "rite": 40, "stare": 20},
    "OCT B-scans": {"kermany": 109309},
}


def test_the_list_command_describes_every_dataset():
    listed = json.loads(cli("list", "--json").out)
    assert [(item["task"], name, item["photographs"]) for name, item in listed.items()] == [
        (task, *pair) for task, sizes in BY_TASK.items() for pair in sizes.items()
    ]
    automatic = {name for name, item in listed.items() if item["can_download"]}
    assert automatic == {"chase", "hrf", "les-av", "palm", "papila", "stare"}
    assert listed["drive"]["annotations"] == "masks: vessel (two observers), fov"
    assert listed["drive"]["homepage"] == "https://drive.grand-challenge.org/"


def test_the_list_fits_one_screen():
    said = cli("list").out
    assert said == f"{eyesets.available()}\n"
    assert max(map(len, said.splitlines())) <= 100
    _, *rows, _, _ = (re.split(r"  +", line.strip()) for line in said.splitlines())
    assert [row[0] for row in rows] == [n for task in BY_TASK for n in (task, *BY_TASK[task])]
    assert ["drive", "40", "vessel, fov", "No licence named", "by hand"] in rows
    assert ["rfmid", "3,200", "disease, dr, armd, mh and 42 more"] in [r[:3] for r in rows]
    assert "https://drive.grand-challenge.org/" in cli("build", "drive", status=1).err


def test_other_packages_datasets_are_listed_after_ours(monkeypatch):
    write("mine-1.dist-info/METADATA", b"Metadata-Version: 2.1\nName: mine\nVersion: 1")
    write("mine-1.dist-info/entry_points.txt", b"[eyesets.datasets]\na = mine:A\nb = mine:B")
    code = "import eyesets.builder as eb\nclass A(eb.FundusBuilder):\n"
    code += " NAME, COLUMNS, cases = 'a', eb.Schema(), list\n"
    code += " LICENCE = eb.Licence(hub_id='mit', name='MIT')\n"
    write("mine.py", f"{code}class B(A): NAME, TASK = 'b', 'Pathologic myopia'".encode())
    monkeypatch.syspath_prepend(".")
    names = [line.split()[0] for line in cli("list").out.splitlines()[1:-2]]
    assert names[:3] + names[-2:] == ["Pathologic", "palm", "b", "Other", "a"]
    del sys.modules["mine"]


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
