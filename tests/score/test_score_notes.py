"""A dataset's own sentences on how its ground truth was made."""

import zipfile
from pathlib import Path

import pytest

import eyesets
import eyesets.builder as eb
from cases.pictures import photograph, rectangle
from helpers import encode, write_tree

SIZE = (80, 80)
MASK = rectangle(SIZE, (20, 20, 60, 30))
ARTERY, VEIN = "A crossing counts as an artery.", "A crossing counts as a vein."


class Vessels(eb.FundusBuilder):
    NAME = "vessels"
    LICENCE = eb.Licence(hub_id="cc0-1.0", name="CC0 1.0")
    COLUMNS = eb.Schema(*eb.mask_columns(artery_mask="", vein_mask=""))
    SCORING = eb.Challenge(notes={"artery_mask": ARTERY, "vein_mask": VEIN})

    def cases(self, files):
        for photo in files.find("images/{id}.jpg"):
            masks = dict.fromkeys(self.COLUMNS.masks, files.partner(photo, "masks/{id}.png"))
            yield eb.CaseFiles(id=photo.stem, split="test", photograph=photo, masks=masks)


def source():
    files = {f"images/{id}.jpg": photograph(id, SIZE) for id in "ab"}
    return write_tree("source", files | {f"masks/{id}.png": encode(MASK, "PNG") for id in "ab"})


def test_a_column_has_its_note_wherever_it_is_scored():
    out = eyesets.build(Vessels, source(), out="out")
    guess = {id: {"artery_mask": MASK} for id in "ab"}
    scores = eyesets.score(out, guess, split="test")
    both = eyesets.compare(out, split="test", model={"a": guess, "b": guess})
    for result in (scores, both):
        assert [note for note in result.notes if "crossing" in note] == [ARTERY]
        assert ARTERY in str(result)
        assert result.warnings == []
    eyesets.report(out, predictions=guess, split="test", out="report.html")
    assert ARTERY in Path("report.html").read_text("utf-8")
    assert "challenge" not in (out / "README.md").read_text("utf-8").lower()
    with zipfile.ZipFile(eyesets.submission(out, guess, split="test", out="a.zip")) as archive:
        assert archive.namelist() == ["artery/a.png", "artery/b.png"]


def test_a_note_on_a_column_that_is_never_scored_is_refused():
    with pytest.raises(eyesets.UsageError, match="`notes` has `artery`"):
        type("Mistaken", (Vessels,), {"SCORING": eb.Challenge(notes={"artery": ARTERY})})
