"""`eyesets publish` and streaming work with the real clients against a local stand-in Hub."""

import json
import pickle
import shutil
import time
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import datasets
import pytest
from datasets.distributed import split_dataset_by_node
from huggingface_hub import DatasetCard

import eyesets
from cases.clinic import numbered, shots
from cases.contract import NAMES, contract
from cases.palm import PALM, challenge_2019, figshare
from cases.pictures import photograph
from eyesets._publish import command as publishing
from eyesets._publish import commits
from helpers import (
    CHECKOUT,
    cli,
    command,
    loaded,
    places,
    python,
    write_tree,
)
from hub import TOKEN, Fault
from manual import blocks

PRELUDE = f"""
import pickle, sys, datasets
from datasets import load_dataset
sys.path.insert(0, {str(CHECKOUT / "tests")!r})
from helpers import stored
datasets.config.USE_PARQUET_EXPORT = False
"""

both_ways = pytest.mark.parametrize("hub", ["lfs", "xet"], indirect=True)


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """Skip long sleeps, and return a list of the seconds that each would have taken."""
    asked, sleep = [], time.sleep
    monkeypatch.setattr(time, "sleep", lambda s: asked.append(s) if s >= 0.5 else sleep(s))
    return asked


def remotely(expression):
    """Evaluate `expression` in a new Python process, and return its value."""
    python("-c", f"{PRELUDE}pickle.dump({expression}, open('result', 'wb'))")
    return pickle.loads(Path("result").read_bytes())


def publish(*arguments, status=0):
    result = cli("publish", *arguments, status=status)
    assert TOKEN not in result.out + result.err
    return result


def build(name, files=None):
    shutil.rmtree("source", ignore_errors=True)
    return eyesets.build(name, write_tree("source", files or contract(name).files()), partial=True)


@pytest.mark.parametrize(
    ("hub", "name", "format"),
    [
        ("lfs", "palm", "parquet"),
        ("lfs", "gamma", "arrow"),
        ("xet", "gamma", "parquet"),
        ("xet", "refuge", "arrow"),
    ],
    indirect=["hub"],
)
def test_what_is_published_loads_and_verifies(hub, name, format):
    expected = loaded(build(name))
    publish(name, "me/data", *(["--format", format] if format == "arrow" else []))
    repo = hub.repos["me/data"]
    assert (repo.private, len(repo.commits)) == (True, 2)
    assert {Path(path).suffix for path in repo.files} == {"", ".md", ".json", ".jpg", f".{format}"}
    assert b'load_dataset("me/data"' in hub.read("me/data", "README.md")
    streamed, whole, download = remotely(
        "[*(stored(load_dataset('me/data', streaming=s)) for s in (True, False)), "
        "__import__('huggingface_hub').snapshot_download('me/data', repo_type='dataset')]"
    )
    assert streamed == whole == expected
    assert any("xet-read-token" in line for line in hub.log) == hub.xet
    assert (b"datasets/me/data/viewer/fundus" in hub.read("me/data", "README.md")) == (
        name == "gamma"
    )
    cli("verify", download)


@both_ways
def test_republishing_changes_only_what_changed(hub):
    publish(build("palm"), "data")
    hub.add_file("me/data", "data/notes.csv", b"someone else's")
    before = dict(hub.repos["me/data"].files)
    assert len(remotely("stored(load_dataset('me/data'))")) == 8
    hub.log.clear()
    assert "No file has changed" in publish("palm", "me/data").out
    assert hub.writes == []

    expected = loaded(build("palm", figshare(PALM[:5])))
    publish("palm", "me/data")
    kept = before.keys() & hub.repos["me/data"].files.keys()
    assert kept == {".gitattributes", "README.md", "manifest.json", "data/notes.csv"}
    if not hub.xet:  # Xet's client skips unchanged chunks itself, so its uploads are not counted.
        assert len(hub.uploads) == 2  # Only the validation shard and the montage have changed.
    assert remotely("stored(load_dataset('me/data'))") == expected


@both_ways
def test_after_a_new_case_only_the_changed_shards_are_sent(hub):
    toml = {"dataset.toml": b'ids = "file names"'}
    eyesets.build("custom", write_tree("clinic", numbered(150) | toml))
    first = eyesets.publish("custom", "me/data")
    eyesets.build("custom", write_tree("clinic", shots("images/0070a.jpg")))
    planned = eyesets.publish("custom", "me/data", dry_run=True)
    second = eyesets.publish("custom", "me/data")
    assert (planned.changed, planned.deleted) == (second.changed, second.deleted)
    shards = [path for path in second.files if path.endswith(".parquet")]
    assert len(shards) >= 15
    assert 1 <= len(set(shards) & set(second.changed)) <= 3 >= len(second.deleted) >= 1
    assert first.files.keys() & hub.repos["me/data"].files.keys() == {"README.md", "manifest.json"}
    assert remotely("stored(load_dataset('me/data'))") == loaded("custom")


def test_other_files_in_the_built_folder_are_not_published(hub):
    write_tree(
        "palm", {"README.md": b"# The tracked card", "builder.py": b"", "data/mine.arrow": b""}
    )
    publish(build("palm"), "me/data")
    assert b"Partial build" in hub.read("me/data", "README.md")
    assert not any(
        part in path
        for path in hub.repos["me/data"].files
        for part in (".py", "mine", "CARD", "yaml")
    )


@pytest.mark.parametrize("kind", ["gamma", "2019", "resized"])
def test_restricted_data_does_not_go_public(hub, kind):
    folder = build("gamma") if kind == "gamma" else build("palm", challenge_2019())
    if kind == "resized":
        folder = eyesets.resize(folder, size=16, out="small")
    (problem,) = publish(folder, "me/data", "--public", status=1).problems
    assert (problem.code, problem.place) == ("licence", str(folder))
    assert ("CC BY-NC-ND" if kind == "gamma" else "authors' permission") in problem.cause
    assert hub.log == []


def test_gating_precedes_the_upload_and_a_restricted_history_needs_permission(hub):
    publish(build("gamma"), "me/data", "--gated")
    assert hub.repos["me/data"].gated == "manual"
    assert hub.log.index("PUT /api/datasets/me/data/settings") < hub.log.index(hub.uploads[0])
    publish(build("palm"), "me/data")
    hub.log.clear()
    result = publish("palm", "me/data", "--public", status=1)
    assert places(result) == {"licence": "me/data, whose history keeps an earlier build,"}
    assert hub.writes == []
    publish("gamma", "me/data", "--public", "--have-permission")
    publish("palm", "me/free", "--public")
    assert not any(repo.private for repo in hub.repos.values())


def test_a_public_repo_gets_nothing_without_the_flag(hub):
    hub.create("me/data", private=False)
    result = publish(build("palm"), "me/data", "--gated", status=1)
    assert places(result) == {"public-repo": "me/data"}
    assert hub.writes == []
    hub.faults = [
        Fault("POST /api/repos/create", meanwhile=lambda: hub.create("me/race", private=False))
    ]
    assert places(publish("palm", "me/race", status=1)) == {"public-repo": "me/race"}
    assert hub.writes == ["POST /api/repos/create"]


def test_a_dry_run_lists_what_would_be_sent(hub):
    listing = publish(build("palm"), "me/data", "--dry-run", "--gated").out
    assert (hub.writes, hub.repos) == ([], {})
    assert "Visibility: private, gated. Licence: CC0 1.0." in listing
    publish("palm", "me/data")
    for path in set(hub.repos["me/data"].files) - {".gitattributes"}:
        assert ["send", path, f"{len(hub.read('me/data', path)):,}", "bytes"] in map(
            str.split, listing.splitlines()
        )


def test_a_damaged_folder_or_no_token_sends_nothing(hub, monkeypatch):
    shard = sorted(build("palm").rglob("*.arrow"))[-1]
    shard.write_bytes(shard.read_bytes()[::-1])
    assert Path(places(publish("palm", "me/data", status=1))["wrong-hash"]) == shard
    monkeypatch.delenv("HF_TOKEN")
    (problem,) = publish("palm", "me/data", status=1).problems
    assert (problem.code, "hf auth login" in problem.remedy) == ("no-token", True)
    assert hub.log == []


@both_ways
def test_an_interrupted_publish_keeps_the_old_version_and_resumes(hub):
    old = loaded(build("palm", figshare(PALM[:1])))
    publish("palm", "me/data")
    hub.faults = [Fault(hub.upload, 400, skip=2)]
    result = publish(build("palm"), "me/data", status=1)
    assert places(result) == {"hub-error": "Publishing to me/data"}
    assert "only what is missing" in result.err
    assert remotely("stored(load_dataset('me/data'))") == old
    hub.log.clear()
    publish("palm", "me/data")
    assert hub.xet or len(hub.uploads) == 3  # Two of the five files were sent before.
    assert json.loads(hub.read("me/data", "manifest.json"))["counts"]["test"]["image_id"] == 2


@both_ways
def test_temporary_failures_are_retried(hub):
    hub.faults = [
        Fault("POST /api/repos/create", 429),
        Fault("GET .*/tree/", 503),
        Fault(hub.upload, 500),
        Fault("POST /api/validate-yaml", 502, body=b"<html>Bad gateway"),
        Fault("POST .*/commit/", 0, after_doing_it=True),
    ]
    publish(build("palm"), "me/data")
    assert [fault.times for fault in hub.faults] == [0] * 5
    assert len(hub.repos["me/data"].commits) == 2


@pytest.mark.parametrize(
    ("status", "code"),
    [(401, "bad-token"), (403, "no-access"), (429, "rate-limit"), (500, "hub-error")],
)
@both_ways
def test_a_lasting_failure_is_explained(hub, status, code):
    hub.faults = [Fault("POST /api/repos/create", status, times=99)]
    assert list(places(publish(build("palm"), "me/data", status=1))) == [code]
    assert hub.uploads == []
    hub.faults = [Fault("POST .*/lfs/objects/batch|GET .*/xet-write-token", status, times=99)]
    result = publish("palm", "me/data", status=1)
    assert list(places(result)) == [code]
    assert ("HF_HUB_DISABLE_XET=1" in result.err) == hub.xet
    assert hub.faults[0].times > 85  # eyesets does not repeat the client's own retries.


def test_the_rate_limits_own_header_is_honoured(hub, waits):
    hub.faults = [
        Fault("GET /api/datasets/me/data$", 429, headers={"RateLimit": '"api";r=0;t=217'})
    ]
    assert "rate limit was reached; waiting 217 s" in publish(build("palm"), "me/data").err
    assert waits == [217]


@both_ways
@pytest.mark.parametrize("ignored", ["parquet$", "json$"])
def test_files_that_the_repo_ignores_stop_the_commit(hub, ignored):
    hub.ignored = ignored
    result = publish(build("palm"), "me/data", status=1)
    assert places(result) == {"ignored-file": "The .gitignore of me/data"}
    assert len(hub.repos["me/data"].commits) == 1


def test_a_failure_after_the_commit_says_what_has_changed(hub):
    hub.faults = [Fault("PUT .*/settings", 403)]
    message = publish(build("palm"), "me/data", "--public", status=1).err
    assert "new version was published, but me/data could not be made public" in message
    assert "unchanged" not in message
    publish("palm", "me/data", "--public")
    assert not hub.repos["me/data"].private


def test_replacing_another_dataset_gives_a_warning(hub):
    publish(build("gamma"), "me/data")
    assert "holds a build of GAMMA. Publishing replaces it" in publish(build("palm"), "me/data").err
    assert "replaces" not in publish(build("palm", figshare(PALM[:5])), "me/data").err


@both_ways
def test_publishing_works_behind_a_socks_proxy(hub, proxy):
    command("publish", build("palm"), "me/data")
    assert len(hub.repos["me/data"].commits) == 2
    assert proxy.carried.count(b" HTTP/1.1\r\n") == len(hub.log)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ALL_PROXY", "socks://me:secret@127.0.0.1:1"),
        ("ALL_PROXY", "socks5://me:secret@127.0.0.1:1"),
        ("SSL_CERT_FILE", "nowhere.pem"),
    ],
)
def test_a_bad_network_setting_is_named(hub, monkeypatch, name, value):
    build("palm")
    monkeypatch.setenv(name, value)
    for arguments in (("publish", "palm", "me/data"), ("build", "palm", f"{hub.url}/PALM.zip")):
        message = cli(*arguments, status=1).err
        assert name in message
        assert "secret" not in message


@both_ways
def test_someone_elses_commit_is_not_overwritten(hub):
    hub.faults = [
        Fault(hub.upload, meanwhile=lambda: hub.add_file("me/data", "README.md", b"Theirs"))
    ]
    assert places(publish(build("palm"), "me/data", status=1)) == {"other-commit": "me/data"}
    assert hub.read("me/data", "README.md") == b"Theirs"


def test_a_repos_manifest_cannot_have_other_files_deleted(hub):
    publish(build("palm"), "me/data")
    manifest = json.loads(hub.read("me/data", "manifest.json"))
    manifest["montage"]["path"] = ".gitattributes"
    hub.add_file("me/data", "manifest.json", json.dumps(manifest).encode())
    hub.log.clear()
    (problem,) = publish("palm", "me/data", status=1).problems
    assert (problem.code, problem.place) == ("bad-manifest", "me/data: manifest.json")
    assert "montage.path" in problem.cause
    assert hub.writes == []


@pytest.mark.parametrize(("name", "config"), [("palm", "default"), ("gamma", "fundus")])
def test_push_to_hub_works_without_oct(hub, name, config):
    expected = loaded(build(name), config)
    remotely(f"str(load_dataset('./{name}', '{config}').push_to_hub('me/data', private=True))")
    assert remotely("stored(load_dataset('me/data'))") == expected


@pytest.mark.parametrize("nodes", [2, 3])
def test_the_manuals_recipe_gives_every_node_as_many_batches(nodes):
    pytest.importorskip("torch")
    files = {f"train/{n}.jpg": photograph(str(n), (16, 16)) for n in range(19)}
    eyesets.build("custom", write_tree("in", files), out="clinic", format="parquet")
    stream = datasets.load_dataset("./clinic", split="train", streaming=True)
    (recipe,) = (text for _, text in blocks(CHECKOUT / "docs/load.md") if "by_node" in text)
    names = {"stream": stream}
    exec(recipe, names)
    assert len({len(list(split_dataset_by_node(stream, n, nodes))) for n in range(nodes)}) > 1
    seen = [
        [batch["image_id"] for batch in names["batches"](stream, 19, rank, nodes, batch_size=2)]
        for rank in range(nodes)
    ]
    assert [list(map(len, batches)) for batches in seen] == [[2] * (19 // (2 * nodes))] * nodes
    assert len({id for batches in seen for batch in batches for id in batch}) >= 15


def test_streaming_supports_columns_filters_nodes_and_stopping_early(hub):
    publish(build("palm"), "me/data")
    chosen = "load_dataset('me/data', split='train', columns=['image_id'], "
    chosen += "filters=[('pm_label', '==', 1)], streaming=s)"
    assert (
        remotely(f"[list({chosen}) for s in (True, False)]")
        == [[{"image_id": "P0001"}, {"image_id": "P0002"}]] * 2
    )
    script = PRELUDE + "data = load_dataset('me/data', split='train', streaming=True)\n"
    script += "from datasets.distributed import split_dataset_by_node\n"
    script += "for rank in range(2): print(*split_dataset_by_node(data, rank, 2)['image_id'])\n"
    if find_spec("torch"):
        script += "from torch.utils.data import DataLoader\n"
        script += "loader = DataLoader(data, None, num_workers=2, collate_fn=dict)\n"
        script += "print(*sorted(row['image_id'] for row in loader))\n"
    first, second, *workers = python(
        "-c", script + "next(iter(data))\nfor row in data: break"
    ).out.splitlines()
    assert (first, second) == ("H0001 N0001", "P0001 P0002")
    assert workers == ["H0001 N0001 P0001 P0002"] * bool(find_spec("torch"))


def test_a_card_that_the_hub_rejects_stops_before_anything_is_sent(hub):
    answer = json.dumps({"errors": [{"message": '"license" must be one of mit, other'}]})
    hub.faults = [Fault("POST /api/validate-yaml", 400, body=answer.encode())]
    (problem,) = publish(build("palm"), "me/data", status=1).problems
    assert (problem.code, '"license" must be one of' in problem.cause) == ("bad-card", True)
    assert [write for write in hub.writes if "upload" in write or "lfs" in write] == []


@pytest.mark.parametrize("name", NAMES)
def test_a_card_has_only_a_secure_licence_link_and_passes_on_its_terms(name, built_sample):
    folder = built_sample(name)
    card = (folder / "README.md").read_text("utf-8")
    assert DatasetCard(card).data.get("license_link", "https://").startswith("https://")
    for config in datasets.get_dataset_config_names(str(folder)):
        info = datasets.load_dataset_builder(str(folder), config).info
        assert info.citation.startswith("@")
        assert info.citation.splitlines()[0] in card.partition("\n---\n")[2]
        assert f"**{info.license}**" in card


@pytest.fixture
def small_hub(hub, monkeypatch):
    """A Hub whose limits a build of 20 shards exceeds."""
    monkeypatch.setattr(commits, "_MOST_FILES", 8)
    monkeypatch.setattr(publishing, "_MOST_IN_A_FOLDER", 10)
    return hub


def many_shards(*more):
    shutil.rmtree("clinic", ignore_errors=True)
    files = numbered(60) | shots(*more) | {"dataset.toml": b'ids = "file names"'}
    return loaded(eyesets.build("custom", write_tree("clinic", files)))


def interrupted(hub):
    hub.faults.append(Fault("POST .*/commit/", 403, skip=2))
    assert "published version is unchanged" in publish("custom", "me/data", status=1).err


def test_readers_see_the_whole_old_version_until_the_last_of_several_commits(small_hub):
    old = many_shards()
    publish("custom", "me/data")
    repo = small_hub.repos["me/data"]
    start, new = len(repo.commits), many_shards("images/0030a.jpg")
    publish("custom", "me/data")
    revisions = list(repo.commits)[start:]
    assert len(revisions) > 2
    assert max(small_hub.commit_sizes) <= 8
    *during, last, download = remotely(
        f"[*(stored(load_dataset('me/data', revision=r)) for r in {revisions}), "
        "__import__('huggingface_hub').snapshot_download('me/data', repo_type='dataset')]"
    )
    assert during == [old] * len(during)
    assert list(last.items()) == list(new.items())
    assert cli("verify", download).err == ""
    folders = Counter(Path(path).parent for path in repo.files if path.endswith(".parquet"))
    assert (len({folder.parent for folder in folders}), max(folders.values())) == (1, 10)


def test_half_of_a_first_version_does_not_load_and_is_not_sent_again(small_hub):
    rows = many_shards()
    interrupted(small_hub)
    code = f"{PRELUDE}try: load_dataset('me/data')\nexcept FileNotFoundError as e: print(e)"
    assert "not uploaded yet" in python("-c", code).out
    done = eyesets.publish("custom", "me/data", public=True, have_permission=True)
    assert len(done.files) - len(done.changed) == 14
    assert remotely("stored(load_dataset('me/data'))") == rows


def test_the_files_of_an_abandoned_version_are_deleted_and_keep_the_repo_private(small_hub):
    many_shards("images/0001-withdrawn.jpg")
    interrupted(small_hub)
    many_shards()
    files = eyesets.publish("custom", "me/data").files
    assert small_hub.repos["me/data"].files.keys() == {".gitattributes", *files}
    refused = publish("custom", "me/data", "--public", "--have-permission", status=1)
    assert places(refused) == {"private-history": "me/data"}


def test_several_commits_keep_other_files_survive_a_lost_answer_and_may_go_public(small_hub):
    small_hub.faults.append(Fault("POST .*/commit/", 0, after_doing_it=True))
    many_shards()
    folder = Path(min(eyesets.publish("custom", "me/data").files, key=lambda p: p[0] != "d"))
    small_hub.add_file("me/data", notes := f"{folder.parent.as_posix()}/notes.md", b"mine")
    many_shards("images/0030a.jpg")
    files = eyesets.publish("custom", "me/data").files
    assert small_hub.repos["me/data"].files.keys() == {".gitattributes", notes, *files}
    publish("custom", "me/data", "--public", "--have-permission")
    assert not small_hub.repos["me/data"].private


def test_the_card_and_the_manifest_never_travel_ahead(hub, monkeypatch):
    publish(build("palm"), "me/data")
    repo = hub.repos["me/data"]
    old, start = dict(repo.files), len(repo.commits)
    monkeypatch.setattr(commits, "_MOST_FILES", 2)
    publish(build("palm", figshare(PALM[:5])), "me/data")
    *during, last = list(repo.commits.values())[start:]
    assert len(during) > 1
    assert all(old.items() <= files.items() for files in during)
    assert last["manifest.json"] != old["manifest.json"]
