"""`eyesets compare`, and the manual's way from predictions to a paper."""

import json
import re
import shutil
import subprocess
from dataclasses import asdict, replace
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score, roc_auc_score

import eyesets
from cases.screening import arrays, eyes, risks, source, split
from helpers import CHECKOUT, cli, csv, places, write

TEST = split("test")
TRUTH, RESNET, VIT = arrays(TEST, "label", "resnet", "vit")
NAME = r"[b]_1 & 50% \x{#} $~^|<i>*--β"


def logits(values):
    """These get an AUC and no calibration, which is quicker."""
    return {eye.id: {"label": value - 1} for eye, value in zip(TEST, values, strict=True)}


def test_seeds_give_a_mean_and_a_spread_and_differences_are_paired(screening):
    seeds = [VIT, (VIT + RESNET) / 2, VIT + RESNET / 4]
    models = {"resnet": logits(RESNET), "vit": list(map(logits, seeds)), "same": logits(RESNET)}
    first, second, same = eyesets.compare(screening, model=models, split="test").lines
    assert first.estimate == eyesets.score(screening, logits(RESNET), split="test").metrics["auc"]
    assert (first.sd, first.difference, same.difference.high) == (None, None, 0)
    aucs = [roc_auc_score(TRUTH, seed) for seed in seeds]
    assert second.seeds == pytest.approx(aucs)
    assert (second.estimate.value, second.sd) == pytest.approx(
        (np.mean(aucs), np.std(aucs, ddof=1))
    )

    def gain(patients):
        rows = np.concatenate([2 * patients, 2 * patients + 1])
        ill = TRUTH[rows] == 1
        each = [np.sign(r[rows][ill][:, None] - r[rows][~ill]).mean() / 2 for r in (RESNET, *seeds)]
        return np.mean(each[1:]) - each[0]

    draws = list(map(gain, np.random.default_rng(0).integers(0, 60, (2000, 60))))
    assert second.difference.value == pytest.approx(gain(np.arange(60)))
    assert (second.difference.low, second.difference.high) == pytest.approx(
        np.percentile(draws, [2.5, 97.5]), abs=0.01
    )


def test_each_model_may_have_its_own_threshold_and_header(screening):
    cases = [replace(eye, resnet=eye.resnet * 100, vit=eye.vit * 10) for eye in TEST]
    models = [f"{name}={risks(f'{name}.csv', cases, name, name)}" for name in ("resnet", "vit")]
    flags = "--column risk=resnet --column risk=vit --threshold vit=6 --threshold resnet=40 --json"
    said = cli("compare", screening, "--model", *models, "--split", "test", *flags.split())
    found = json.loads(said.out)
    values = [
        line["estimate"]["value"] for line in found["lines"] if line["metric"] == "sensitivity"
    ]
    assert values == [recall_score(TRUTH, RESNET >= 0.4), recall_score(TRUTH, VIT >= 0.6)]
    page = (CHECKOUT / "docs/commands.md").read_text(encoding="utf-8")
    assert {*found, *found["lines"][0]} <= set(re.findall(r"`(\w+)`", page))


def test_one_sheet_may_hold_a_column_for_each_model(screening):
    rows = [(eye.id, eye.resnet - 1, eye.vit - 1) for eye in TEST]
    write("all.csv", csv([("file_name", "a", "risk"), *rows]))
    models, columns = dict.fromkeys(("resnet", "vit"), "all.csv"), {"resnet:risk": "a"}
    lines = eyesets.compare(screening, model=models, split="test", column=columns).lines
    expected = [roc_auc_score(TRUTH, RESNET), roc_auc_score(TRUTH, VIT)]
    assert [line.estimate.value for line in lines] == pytest.approx(expected)
    with pytest.raises(eyesets.EyesetsError, match="'typo'") as error:
        eyesets.compare(screening, model=models, split="test", column="vit:risk=typo")
    assert list(places(error.value)) == ["no-column"]


def test_the_first_model_decides_a_subset_and_a_baseline_is_such_a_comparison(screening):
    ours, theirs = dict(list(logits(VIT).items())[20:]), logits(RESNET)
    scores = eyesets.score(screening, ours, split="test", subset=True, baseline=theirs)
    models = {"ours": ours, "theirs": theirs}
    _, line = eyesets.compare(screening, model=models, split="test", subset=True).lines
    assert line.estimate == scores.baseline["auc"]
    assert line.estimate.value == pytest.approx(roc_auc_score(TRUTH[20:], RESNET[20:]))
    assert line.difference.low == pytest.approx(-scores.differences["auc"].high)


def test_a_caption_says_what_a_reader_of_the_paper_has_to_know():
    cases = eyes(15)
    shutil.copy(source(cases) / f"images/{cases[0].id}.jpg", f"source/images/{cases[-1].id}.jpg")
    eyesets.build("custom", "source", label="Glaucoma", out="out")
    models = {"vit": {eye.id: {"label": eye.vit - 1} for eye in cases[12:]}}
    eyesets.compare("out", model=models, split="test", subset=True, at_specificity=0.8, out="t.md")
    caption = unescape(Path("t.md").read_text("utf-8"))
    assert "Only 18 of the split's 20 cases" in caption
    assert "the identical photograph of 1 scored case." in caption
    assert "chosen on this split for a specificity of 0.8" in caption


def written(screening, name):
    models = {"=cmd": logits(RESNET), NAME: [logits(VIT), logits(VIT + RESNET)]}
    return eyesets.compare(screening, model=models, split="test", out=name), Path(name)


def test_csv_has_the_numbers_and_no_formula(screening):
    result, path = written(screening, "t.csv")
    first, second = pd.read_csv(path).to_dict("records")
    assert (first["model"], second["model"], second["seeds"]) == ("'=cmd", NAME, 2)
    line = result.lines[1]
    expected = asdict(line.estimate) | {"sd": line.sd, "difference_low": line.difference.low}
    assert {name: second[name] for name in expected} == pytest.approx(expected)


def test_markdown_keeps_a_name_as_text(screening):
    *_, header, _, _, last = written(screening, "t.md")[1].read_text("utf-8").splitlines()
    cells = last.split("|")
    assert (len(cells), unescape(cells[2]).strip()) == (len(header.split("|")), NAME)
    assert not set(cells[2]) & set("[]<>*\\$")


def test_latex_keeps_a_name_as_text(screening):
    text = written(screening, "t.tex")[1].read_text("utf-8")
    assert (
        r" & {[}b{]}\_1 \& 50\% \textbackslash{}x\{\#\} \$\textasciitilde{}\textasciicircum{}"
        r"\textbar{}\textless{}i\textgreater{}{*}-{}-$\beta$ & 120 & "
    ) in text
    assert f"auc & =cmd & 120 & {roc_auc_score(TRUTH, RESNET):.3f} (" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")
def test_latex_compiles(screening):
    written(screening, "t.tex")
    write("paper.tex", rb"\documentclass{article}\begin{document}\input{t}\end{document}")
    subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"], check=True, stdin=subprocess.DEVNULL
    )


def test_groups_get_a_table_each_and_one_that_is_too_small_is_named():
    cases = [replace(eye, site="east") if n in (10, 11) else eye for n, eye in enumerate(eyes(15))]
    eyesets.build("custom", source(cases), label="Glaucoma", out="out")
    models = {m: {e.id: {"label": -getattr(e, m)} for e in cases[10:]} for m in ("resnet", "vit")}
    result = eyesets.compare("out", model=models, split="test", by="site", out="t.csv")
    north = arrays([eye for eye in cases[10:] if eye.site == "north"], "label", "vit")
    frame = pd.read_csv("t.csv").set_index(["group", "model"])
    assert frame["value"]["north", "vit"] == pytest.approx(1 - roc_auc_score(*north))
    assert frame["metric"]["east"].tolist() == ["too small to score"]
    assert "Too small to score, by site: east." in str(result)


@pytest.mark.parametrize(
    ("flags", "expected", "cause"),
    [
        ("--model a.csv", None, "takes NAME=PATH"),
        ("--model a=a.csv --model a=./a.csv", None, "would count as two seeds"),
        ("--model a=a.csv --out t.pdf", None, ".csv or .md or .tex"),
        ("--model a=a.csv b=a.csv --threshold a=0.5", None, "for each of the models: 'a', 'b'"),
        ("--model a=a.csv --model b=part.csv", {"no-prediction": "`label`"}, "In the model b: "),
        ("--model a=a.csv --model b=part.csv --subset", {"no-prediction": "`label`"}, "eye030L"),
    ],
)
def test_what_cannot_be_compared_is_refused(screening, flags, expected, cause):
    cases = [replace(eye, vit=eye.vit * 10) for eye in TEST]
    risks("a.csv", cases, "vit")
    risks("part.csv", cases[2:], "vit")
    status = 1 if expected else 2
    result = cli("compare", screening, "--split", "test", *flags.split(), status=status)
    assert cause in result.err
    assert not expected or places(result) == expected
