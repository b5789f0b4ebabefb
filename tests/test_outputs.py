import json
from functools import partial

import pytest
from recordings import write_wav
from toy_vh import hear, in_batches, measure, whole_seconds

from vhtools.formats.inputs import list_input_files, resolve_inputs
from vhtools.formats.items import Item, map_items
from vhtools.formats.options import InputOptions
from vhtools.formats.outputs import InputFiles, OutputFolder, save_file
from vhtools.formats.writers import JSONL, NPY, TEXTGRID


def records(items):
    return [item.record for item in items]


@pytest.fixture
def talks(tmp_path):
    for name, seconds in (("a", 2), ("b", 0.5), ("c", 1), ("sub/d", 1)):
        write_wav(tmp_path / f"talks/{name}.wav", seconds)
    return tmp_path / "talks"


def test_only_changed_inputs_are_redone_and_every_record_is_printed(tmp_path, talks):
    def save(settings="model 1"):
        done = []

        def stage(items):
            for item in in_batches(items):
                done.append(item.id)
                yield hear(item)

        folder = OutputFolder(tmp_path / "out", NPY, settings=settings, skip_existing=True)
        return records(folder.save(resolve_inputs([talks]), stage)), done

    first, done = save()
    assert done == ["a", "b", "c", "sub/d"]
    assert first[3]["posteriogram"] == str(tmp_path / "out/sub/d.npy")
    assert save() == (first, [])
    write_wav(talks / "b.wav", 0.6)
    (tmp_path / "out/sub/d.npy").write_bytes(b"\x93NUMPY")
    assert save() == (first, ["b", "sub/d"])
    (talks / "a.txt").write_text("new prompt")
    assert save()[1] == ["a"]
    assert save("model 2")[1] == done


def test_several_results_or_none_go_to_their_input_s_file(tmp_path, talks):
    def stage(items):
        return map_items(whole_seconds, map_items(hear, in_batches(items)))

    (talks / "bad.wav").touch()
    out = tmp_path / "out"
    printed = list(OutputFolder(out, JSONL).save(resolve_inputs([talks]), stage, several=True))
    assert [item.id for item in printed] == ["a", "b", "bad", "c", "sub/d"]
    lines = {path.stem: path.read_text().splitlines() for path in out.rglob("*.jsonl")}
    assert {name: len(found) for name, found in lines.items()} == {"a": 2, "b": 0, "c": 1, "d": 1}
    assert json.loads(lines["d"][0])["audio"] == "../../talks/sub/d.wav"


@pytest.mark.parametrize("name", ["../x", "a/../../x", "{}/x", "link/x", "a\0", "x" * 300, ".vh/x"])
def test_no_id_writes_outside_the_folder(tmp_path, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/link").symlink_to(tmp_path)
    items = [Item({"id": name.format(tmp_path)}), Item({"id": "-ñ 1"})]
    bad, good = OutputFolder(tmp_path / "out", JSONL).save(items, iter)
    assert (bad.failed, good.failed) == (True, False)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_input_that_comes_later_is_not_overwritten(tmp_path):
    (tmp_path / "a.jsonl").write_text(text := '{"audio": "b.wav"}\n')
    paths = [tmp_path / "a.wav", tmp_path / "a.jsonl"]
    protected = InputFiles(partial(list_input_files, paths, InputOptions()))
    first, _ = OutputFolder(tmp_path, JSONL, protected).save(resolve_inputs(paths), iter)
    assert "is an input" in first.record["error"]
    assert (tmp_path / "a.jsonl").read_text() == text


def test_annotation_beside_the_audio_is_kept_but_our_own_is_replaced(talks):
    def stage(items):
        return map_items(measure, map_items(hear, items))

    (talks / "a.TextGrid").write_text("hours of work")
    for _ in range(2):
        saved = OutputFolder(talks, TEXTGRID).save(resolve_inputs([talks]), stage)
        assert [item.failed for item in saved] == [True, False, False, False]
    assert (talks / "a.TextGrid").read_text() == "hours of work"


def test_no_file_appears_when_every_input_failed(tmp_path):
    save_file([Item({"id": "a", "error": "bad"})], tmp_path / "a.npy", NPY)
    assert list(tmp_path.iterdir()) == []
