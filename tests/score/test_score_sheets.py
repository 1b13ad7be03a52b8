"""`eyesets score` reads the right column of a sheet, and stops where it cannot tell which."""

import json
import re
import shlex
from pathlib import Path

import pytest

import eyesets
from cases.clinic import DISC, LESION, SIZE, png
from cases.pictures import photograph
from helpers import built, cli, places, scored, snapshot, write, write_tree

ROW_2 = "p.csv, row 2"
PHOTOGRAPHS = {f"images/000{n}.jpg": photograph(str(n), SIZE) for n in (1, 2, 3, 4)}


def sheet(header, rows):
    lines = (f"000{n}.jpg,{row}" for n, row in enumerate(rows.split(), 1))
    return "\n".join([f"file_name,{header}", *lines]).encode()


def clinic(header, rows, *flags, description=""):
    files = {"labels.csv": sheet(header, rows), "dataset.toml": description.encode()}
    built("custom", PHOTOGRAPHS | files, *flags)


def read(header, rows, *flags):
    """Score a sheet, and return the prediction that was read for each case."""
    write("p.csv", sheet(header, rows))
    cli("score", "out", "p.csv", "--split", "test", "--per-sample", "cases.csv", *flags)
    return [float(line.split(",")[2]) for line in Path("cases.csv").read_text("utf-8").split()[1:]]


def refusal(header, rows, *flags, status=1):
    write("p.csv", sheet(header, rows))
    return cli("score", "out", "p.csv", "--split", "test", *flags, status=status)


def problem(code, *arguments, place="p.csv"):
    """Assert that the sheet's first problem has this code and place, and return that problem."""
    first = refusal(*arguments).problems[0]
    assert (first.code, first.place) == (code, place)
    return first


def remedies(found):
    """Return each set of `--column` flags that the problem's remedy prints."""
    each = re.findall(r"(?:pass|or) (--column .*?)(?=\.(?: |$)| or --)", found.remedy)
    return list(map(shlex.split, each))


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        *((f"{name},other", ".1,5 .9,6 .6,7 .8,8") for name in ("risk", "probability", "score")),
        *(
            (f"{name},other", ".1,5 .9,6 .6,7 .8,8")
            for name in ("prob_glaucoma", "Glaucoma Risk", "label_prob")
        ),
        ("label,pred", "0,.1 1,.9 0,.6 1,.8"),
        ("label_true,label_pred", "0,.1 1,.9 0,.6 1,.8"),
        ("pred,prob_0,prob_1", "0,.9,.1 1,.1,.9 1,.4,.6 1,.2,.8"),
        ("normal,glaucoma", ".9,.1 .1,.9 .4,.6 .2,.8"),
        ("resnet", ".1 .9 .6 .8"),
        ("kfold,seed,resnet", "0,7,.1 1,7,.9 0,7,.6 1,7,.8"),
        ("notes,width,resnet", "a,5,.1 b,5,.9 c,5,.6 d,5,.8"),
    ],
)
def test_a_shown_header_or_the_only_possible_column_needs_no_option(header, rows):
    clinic("label", "normal glaucoma normal glaucoma")
    assert read(header, rows) == [0.1, 0.9, 0.6, 0.8]


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("resnet,vit", ".1,.2 .9,.7 .6,.1 .8,.9"),
        ("risk,prob_glaucoma", ".1,.2 .9,.7 .6,.1 .8,.9"),
        ("gt,resnet", "0,.1 1,.9 0,.6 1,.8"),
        ("label,resnet", "0,.1 1,.9 1,.6 1,.8"),
        ("pred,prob", "0,.1 1,.9 1,.6 1,.8"),
        ("prob_normal", ".1 .9 .6 .8"),
        ("p0", ".1 .9 .6 .8"),
        ("p_healthy", ".1 .9 .6 .8"),
    ],
)
def test_otherwise_the_headers_are_listed_and_a_printed_option_works(header, rows):
    clinic("label", "normal glaucoma normal glaucoma")
    found = problem("unclear-column", header, rows)
    assert all(f"'{title}'" in found.cause for title in ("file_name", *header.split(",")))
    assert [0.1, 0.9, 0.6, 0.8] in [read(header, rows, *flags) for flags in remedies(found)]


@pytest.mark.parametrize(
    ("truth", "header", "rows"),
    [
        ("0 1 0 1", "certainty", ".6 .9 .7 .8"),
        ("0 1 0 1", "age,probs", "64,[0.1] 53,[0.9] 70,[0.2] 41,[0.8]"),
        ("0 1 0 1", "label,probs", "0,tensor(0.1) 1,tensor(0.9) 1,tensor(0.2) 1,tensor(0.8)"),
        ("0 1 0 1", "pred,confidence", "0,75.3% 1,84.1% 1,51.0% 1,66.6%"),
        ("0 1 2 1", "k,regression", "0,.2 1,1.3 2,1.8 0,.9"),
    ],
)
def test_the_only_readable_column_is_not_read_if_it_may_be_something_else(truth, header, rows):
    clinic("label", truth)
    problem("unclear-column", header, rows)


def test_columns_whose_order_is_unknown_need_the_printed_option():
    clinic("label", "0 1 2 1")
    header, rows = "gt,a,b,c", "0,.8,.1,.1 1,.1,.1,.8 2,.1,.1,.8 1,.1,.8,.1"
    (flags,) = remedies(problem("unclear-column", header, rows))
    assert read(header, rows, *flags) == [0, 2, 2, 1]
    clinic("fovea_x,fovea_y", "10,10 10,10 10,10 10,10")
    (flags,) = remedies(problem("unclear-column", "u,v", "13,14 13,14 13,14 13,14"))
    assert (
        scored("out", "p.csv", "--split", "test", *flags)["metrics"]["fovea_distance"]["value"] == 5
    )


def test_a_fold_is_never_a_prediction():
    clinic("label", "0 1 2 1")
    problem("no-column", "kfold,guess", "0,low 1,high 2,high 0,low")


@pytest.mark.parametrize("header", ["p_mild,p_severe,p_none", "net 1 (%),net 2 (%),net 0 (%)"])
def test_the_printed_option_lists_the_columns_in_the_order_of_their_classes(header):
    described = '[labels.label]\nclasses = ["none", "mild", "severe"]'
    clinic("label", "none mild severe mild", description=described)
    rows = ".1,.1,.8 .8,.1,.1 .1,.8,.1 .1,.8,.1"
    (flags,) = remedies(problem("unclear-column", header, rows))
    assert read(header, rows, *flags) == [0, 1, 2, 2]


@pytest.mark.parametrize("header", ["cy,cx", "row,col"])
def test_the_printed_option_does_not_swap_x_and_y(header):
    clinic("fovea_x,fovea_y", "30,10 30,10 30,10 30,10")
    (flags,) = remedies(problem("unclear-column", header, "14,33 14,33 14,33 14,33"))
    found = scored("out", "p.csv", "--split", "test", *flags)
    assert found["metrics"]["fovea_distance"]["value"] == 5


def test_names_beside_class_numbers_show_another_numbering():
    described = '[labels.label]\nclasses = ["none", "mild", "severe"]'
    clinic("label", "none mild severe mild", description=described)
    assert read("pred,name", "0,none 1,mild 2,severe 2,severe") == [0, 1, 2, 2]
    header, rows = "pred,name", "1,none 0,mild 2,severe 2,severe"
    by_name, _ = remedies(problem("unclear-column", header, rows))
    assert read(header, rows, *by_name) == [0, 1, 2, 2]


def test_one_of_two_logits_is_not_read_as_the_risk():
    clinic("label", "0 1 0 1")
    header, rows = "prob_0,prob_1", "3,2 -1,1.5 4,-2 0,3"
    (flags,) = remedies(problem("logits", header, rows))
    assert read(header, rows, *flags) == [2, 1.5, -2, 3]


def test_a_confidence_is_paired_with_the_class_of_its_own_label():
    described = '[labels.amd]\ncolumn = "a"\n[labels.dr]\ncolumn = "b"'
    clinic("a,b", "0,0 1,1 0,1 1,0", description=described)
    rows = "0,0,0,.9 0,1,1,.8 1,0,1,.6 1,1,1,.7"
    found = problem("confidence-or-risk", "dr_pred,gt,guess,amd_prob", rows)
    assert remedies(found)[0] == [
        "--column",
        "amd_label=guess",
        "--column",
        "amd_confidence=amd_prob",
    ]


def test_models_that_share_a_sheet_are_told_to_name_a_column_each():
    clinic("label", "0 1 0 1")
    write("p.csv", sheet("resnet,vit", ".1,.2 .9,.7 .6,.1 .8,.9"))
    said = cli("compare", "out", "--model=r=p.csv", "--model=v=p.csv", "--split=test", status=1)
    assert "--column r:NAME=HEADER" in said.err


def test_half_a_point_beside_a_risk_gives_a_warning():
    clinic("label,fovea_x,fovea_y", "0,9,9 1,9,9 0,9,9 1,9,9")
    write("p.csv", sheet("risk,fovea_x", ".1,9 .9,9 .2,9 .8,9"))
    (warning,) = scored("out", "p.csv", "--split", "test")["warnings"]
    assert "lacks the headers for `fovea`" in warning


def test_an_empty_cell_is_not_the_class_whose_name_has_no_letters():
    described = '[labels.label]\nclasses = ["none", "+", "++"]'
    clinic("label", "none + ++ +", description=described)
    assert read("pred", "none ++ ++ +") == [0, 2, 2, 1]
    problem("no-value", "pred,note", ",a ++,a ++,a +,a", place=ROW_2)


def test_the_truth_alone_is_not_read_under_an_unknown_header():
    clinic("label", "0 1 0 1")
    assert "'gt' equals the truth" in problem("no-column", "gt", "0 1 0 1").cause


def test_the_ids_are_found_by_the_same_rule():
    clinic("label", "0 1 0 1")

    def auc(header, rows, *flags, status=0):
        write("p.csv", "\n".join([header, *rows.split()]).encode())
        said = cli("score", "out", "p.csv", "--split", "test", "--json", *flags, status=status)
        return said.problems[0] if status else json.loads(said.out)["metrics"]["auc"]["value"]

    named = "1,0004.jpg,.9 2,0003.jpg,.2 3,0002.jpg,.8 4,0001.jpg,.1"
    assert auc("n,image_id,risk", named) == 1
    assert auc("Run 7\nrisk,Bild", ".9,0004 .2,0003 .8,0002 .1,0001") == 1
    assert auc("image_id,risk", "4,.9 3,.2 image_id,risk 2,.8 1,.1") == 1
    found = auc("n,Bild,risk", named, status=1)
    assert found.code == "unclear-column"
    assert [auc("n,Bild,risk", named, *flags) for flags in remedies(found)] == [0, 1]
    assert auc("n,risk", "1,.1 2,.8 3,.2 4,.9", status=1).code == "no-id-column"
    assert auc("n,risk", "1,.1 2,.8 3,.2 4,.9", "--column", "id=n") == 1
    assert auc("image_id,risk", "4,.9 3,.2 risk,image_id .8,2 .1,1", status=1).code == "no-id"


def test_a_header_may_be_named_after_the_label():
    clinic("Referable DR (0/1)", "0 1 0 1", "--label", "Referable DR (0/1)")
    for header in (
        "prob_referable_dr",
        "Referable DR",
        "referable_dr_score",
        "referable_dr_1_prob",
    ):
        assert read(header, "0 1 1 1") == [0, 1, 1, 1]
    clinic("DR", "0 1 2 1", "--label", "DR")
    assert read("DR,dr_pred", "0,2 1,1 2,0 1,0") == [2, 1, 0, 0]
    assert read("prob_dr_0,prob_dr_1,prob_dr_2", "0,0,1 0,1,0 1,0,0 1,0,0") == [2, 1, 0, 0]


def test_a_header_with_the_labels_name_is_no_risk_if_that_name_means_class_0():
    described = '[labels.label]\ncolumn = "Gradable"\nclasses = ["yes", "no"]'
    clinic("Gradable", "yes no yes no", description=described)
    found = problem("unclear-column", "prob_gradable", ".9 .1 .8 .2")
    assert "'file_name', 'prob_gradable'" in found.cause


def test_the_column_option_can_name_any_header_and_overrules_the_usual_ones():
    clinic("label", "normal glaucoma normal glaucoma")
    header, rows = "risk,GT net (v2),a,b", ".1,.3,.5,.5 .2,.6,.1,.9 .3,.2,.8,.2 .4,.9,.3,.7"
    for name in ("label", "risk"):
        assert read(header, rows, "--column", f"{name}=gt net (v2)") == [0.3, 0.6, 0.2, 0.9]
    assert read(header, rows, "--column", "label=a,b") == [0.5, 0.9, 0.2, 0.7]
    said = cli("score", "out", "p.csv", "--split", "test").out
    assert "Not read from p.csv: 'GT net (v2)', 'a', 'b'" in said
    found = problem("no-column", header, rows, "--column", "risk=typo", place="")
    assert "'file_name', 'risk'" in found.remedy
    assert "Choose from: image_id, label" in refusal(header, rows, "--column", "dr=a", status=2).err
    assert "takes NAME=HEADER" in refusal(header, rows, "--column", "a", status=2).err
    found = problem("bad-value", "risk,a", ".1,x .2,x .3,x .4,x", "--column", "risk=a", place=ROW_2)
    assert "'a' is 'x'" in found.cause


def test_the_column_option_can_name_the_ids_and_a_point():
    clinic("fovea_x,fovea_y", "10,10 10,10 10,10 10,10")
    rows = "".join(f"{n},{5 - n},{9 + n},10\n" for n in (1, 2, 3, 4))
    write("p.csv", f"name,Bild,u,v\n{rows}".encode())
    columns = {"id": "Bild", "fovea_x": "u", "fovea_y": "v"}
    scores = eyesets.score("out", "p.csv", split="test", column=columns)
    assert scores.per_sample["fovea_distance"].tolist() == [3, 2, 1, 0]


@pytest.mark.parametrize(
    ("header", "classes"),
    [
        ("prediction,probability", "normal glaucoma"),
        ("label,score", "0 1"),
        ("top class,probability", "Normal Glaucoma"),
        ("pred,prob_glaucoma", "0 1"),
    ],
)
def test_a_confidence_is_not_taken_for_a_risk_and_both_remedies_work(header, classes):
    clinic("label", "normal glaucoma normal glaucoma")
    rows = "{0},0.75 {1},0.875 {0},0.5 {1},0.625".format(*classes.split())
    as_confidence, as_risk = remedies(problem("confidence-or-risk", header, rows))
    assert read(header, rows, *as_confidence) == [0.25, 0.875, 0.5, 0.625]
    assert read(header, rows, *as_risk) == [0.75, 0.875, 0.5, 0.625]
    low = rows.replace("0.75", "0.25")
    assert read(header, low) == [0.25, 0.875, 0.5, 0.625]
    found = problem("bad-value", header, rows.replace("0.75", "75"), *as_confidence, place=ROW_2)
    assert "from 0 to 1" in found.cause


@pytest.mark.parametrize(
    ("header", "rows", "flags", "remedy"),
    [
        ("pred,probability", "False,.75 True,.9 False,.6 True,.7", "", "write its classes as"),
        ("pred,probability", "well,75 ill,90 well,60 ill,70", "", "write its classes as"),
        ("label,score", "LABEL_0,.75 LABEL_1,.9 LABEL_0,.6 LABEL_1,.7", "", "write its classes as"),
        ("pred,probability", "0,.75 1,.9 0,.499 1,.7", "", "If so, pass"),
        ("pred,probability", "0,.75 0,.9 0,.6 0,.7", "", "If so, pass"),
        ("pred,score", "0,.75 1,.9 0,.6 1,.7", "--column label=score", "If so, pass"),
    ],
)
def test_a_confidence_is_noticed_however_its_class_is_written(header, rows, flags, remedy):
    clinic("label", "0 1 0 1")
    assert remedy in problem("confidence-or-risk", header, rows, *flags.split()).remedy


def test_a_confidence_that_the_printed_option_names_is_still_noticed():
    clinic("label", "0 1 0 1")
    header, rows = "pred,certainty", "0,.75 1,.9 1,.6 0,.7"
    flags, _ = remedies(problem("unclear-column", header, rows))
    problem("confidence-or-risk", header, rows, *flags)


def test_true_risks_beside_predicted_classes_are_read_without_an_error():
    clinic("label", "normal glaucoma normal glaucoma")
    assert read("pred,probability", "0,.1 1,.95 1,.9 1,.99") == [0.1, 0.95, 0.9, 0.99]
    assert read("pred,prob_glaucoma", "0,.6 1,.95 0,.7 1,.9") == [0.6, 0.95, 0.7, 0.9]


def test_among_several_labels_a_remedy_names_each():
    described = '[labels.amd]\ncolumn = "a"\n[labels.dr]\ncolumn = "b"'
    clinic("a,b", "0,0 1,1 0,2 1,1", description=described)
    assert read("dr_grade", "0 1 2 2") == [0, 1, 2, 2]
    assert read("pred_dr", "0 1 2 2") == [0, 1, 2, 2]
    write("p.csv", sheet("dr_pred,net", "0,.1 1,.8 2,.3 2,.9"))
    (warning,) = scored("out", "p.csv", "--split", "test")["warnings"]
    found = scored("out", "p.csv", "--split", "test", *warning.rstrip(".").split()[-2:])
    assert (found["metrics"]["amd_auc"]["value"], found["warnings"]) == (1, [])
    amd, dr = remedies(problem("unclear-column", "net", "0 1 2 2"))
    assert (amd, read("net", "0 1 2 2", *dr)) == (["--column", "amd_label=net"], [0, 1, 2, 2])


@pytest.mark.parametrize(
    ("truth", "header", "rows", "warning"),
    [
        ("0 1 2 1", "0,1,2", "1,.1,0 1,.9,.1 1,.9,.8 1,.8,.2", "'0' is the largest in every row"),
        ("1 2 3 2", "pred", "0 1 2 1", "add 1 to each"),
    ],
)
def test_cumulative_or_shifted_grades_give_a_warning(truth, header, rows, warning):
    clinic("label", truth)
    write("p.csv", sheet(header, rows))
    assert warning in cli("score", "out", "p.csv", "--split", "test").err


def test_classes_named_1_2_3_are_never_confused_with_the_class_numbers_0_1_2():
    clinic("label", "1 2 3 2", description="[labels.label]\nclasses = [1, 2, 3]")
    assert read("pred", "1 2 3 3") == read("pred", "0 1 2 2") == [0, 1, 2, 2]
    for header in ("prob_1,prob_2,prob_3", "prob_0,prob_1,prob_2", "1,2,3"):
        assert read(header, "1,0,0 0,1,0 0,0,1 0,0,1") == [0, 1, 2, 2]
    as_names, as_numbers = remedies(problem("names-or-numbers", "pred", "1 2 2 2"))
    assert read("pred", "1 2 2 2", *as_names) == [0, 1, 1, 1]
    assert read("pred", "1 2 2 2", *as_numbers) == [1, 2, 2, 2]
    assert places(refusal("pred", "0 1 2 3")) == {"names-or-numbers": "p.csv"}
    guesses = {n: {"label": guess} for n, guess in enumerate((1, "2", 2, 1), 1)}
    entry = eyesets.submission("out", guesses, split="test", out="entry.zip")
    assert eyesets.score("out", entry, split="test").per_sample["label_pred"].tolist() == [
        1,
        1,
        2,
        1,
    ]


def test_a_risk_of_1_is_not_the_class_that_is_named_1():
    clinic("label", "1 2 1 2", description="[labels.label]\nclasses = [1, 2]")
    assert read("risk", "0.5 1 0 1") == read("score", "0.5 1 0 1") == [0.5, 1, 0, 1]
    assert read("pred", "1 2 2 2") == [0, 1, 1, 1]
    assert (
        read("prob_1,prob_2", ".5,.5 0,1 1,0 0,1") == read("prob_2", ".5 1 0 1") == [0.5, 1, 0, 1]
    )
    assert places(refusal("prob_1", ".5 1 0 1")) == {"unclear-column": "p.csv"}


def test_class_numbers_in_a_header_are_not_ids():
    clinic("label", "0 1 2 1")
    assert read("0,1,2", "1,0,0 0,1,0 0,0,1 0,0,1") == [0, 1, 2, 2]


@pytest.mark.parametrize(
    ("header", "rows", "description"),
    [
        ("label,class_name", "0,good 1,usable 2,reject 1,usable", ""),
        ("label", "0 1 2 1", '[labels.label]\nnames = ["good", "usable", "reject"]'),
    ],
)
def test_grades_with_names_keep_their_kappa(header, rows, description):
    clinic(header, rows, description=description)
    write("p.csv", sheet("pred", "good usable usable usable"))
    found = scored("out", "p.csv", "--split", "test")
    assert found["metrics"]["kappa"]["value"] == pytest.approx(1 - 0.25 / (0.5 + 0.1875 + 0.0625))
    assert "in this order: 'good', 'usable', 'reject'" in found["notes"][-1]


def test_a_sheet_that_is_passed_over_says_why():
    clinic("label", "0 1 0 1")
    files = {
        "good.csv": sheet("risk", ".1 .9 .2 .8"),
        "odd.csv": b"Run 7\n" + sheet("resnet", "1 2 3 4"),
        "other.csv": b"image,risk\ncat,0.1\ndog,0.9",
    }
    other, odd = scored("out", write_tree("run", files), "--split", "test")["warnings"]
    assert "no header names a prediction. Its headers are 'file_name', 'resnet'" in odd
    assert "no column clearly holds ids like 0001. Its headers are 'image'" in other
    result = cli("score", "out", "run/other.csv", "--split", "test", status=1)
    assert places(result) == {"no-id-column": "other.csv", "nothing-found": "run/other.csv"}


@pytest.mark.parametrize(
    ("labels", "grey"),
    [
        ({"disc": 1}, 1),
        ({"disc": 1, "atrophy": 2}, 1),
        ({"vessel": 1, "atrophy": 2}, 1),
        ({"atrophy": 1}, 255),
    ],
)
def test_an_unrelated_legend_does_not_change_what_a_folder_holds(labels, grey):
    masks = {f"disc_masks/000{n}.png": png(DISC) for n in (1, 2, 3, 4)}
    masks |= {f"atrophy_masks/000{n}.png": png(LESION) for n in (1, 2, 3, 4)}
    built("custom", PHOTOGRAPHS | masks)
    write_tree("runs/atrophy", {f"000{n}.png": png(LESION, grey) for n in (1, 2, 3, 4)})
    write("runs/dataset.json", json.dumps({"labels": {"background": 0} | labels}).encode())
    for entry in ("runs/atrophy", "runs"):
        found = scored("out", entry, "--split", "test")
        assert (found["read"], found["warnings"]) == ({"atrophy_mask": ["atrophy/"]}, [])
        assert found["metrics"]["atrophy_dice"]["value"] == 1


@pytest.mark.parametrize(
    "line",
    [
        "score out run --per-sample run/deep/p.csv",
        "score out other.csv --baseline run --per-sample run/../run/deep/p.csv",
        "compare out --model a=other.csv --model b=run --out run/deep/p.csv",
        "compare out --model a=run --out out/README.md",
        "score out run --per-sample source/labels.csv",
    ],
)
def test_no_output_overwrites_a_file_that_is_read(line):
    clinic("label", "0 1 0 1")
    write_tree(".", dict.fromkeys(("run/deep/p.csv", "other.csv"), sheet("risk", ".1 .9 .2 .8")))
    before = snapshot(".")
    assert "would be overwritten" in cli(*line.split(), "--split", "test", status=2).err
    assert snapshot(".") == before
