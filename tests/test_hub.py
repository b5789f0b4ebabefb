"""Pinned hub revisions, in a cache that was filled from the main branch."""

import pytest
from huggingface_hub import constants

from vhtools.acoustic.hub import REVISIONS, fetch
from vhtools.acoustic.spec import find_model


@pytest.fixture
def hub_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    return tmp_path


def cache_main_branch(hub_cache, model, revision):
    repository = hub_cache / f"models--{model.replace('/', '--')}"
    path = repository / "snapshots" / revision / "config.json"
    for file, content in ((path, "{}"), (repository / "refs/main", revision)):
        file.parent.mkdir(parents=True)
        file.write_text(content)
    return path


def test_the_bundled_models_encoder_is_pinned():
    assert find_model(None).encoder in REVISIONS


@pytest.mark.parametrize("model", REVISIONS)
def test_a_cached_revision_needs_no_download(monkeypatch, hub_cache, model):
    expected = cache_main_branch(hub_cache, model, REVISIONS[model])
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert fetch(model, "config.json") == expected


@pytest.mark.parametrize("model", REVISIONS)
def test_the_pinned_revision_is_downloaded_when_main_has_moved(hub_cache, model):
    cache_main_branch(hub_cache, model, "f" * 40)
    path = fetch(model, "config.json")
    assert path.is_relative_to(hub_cache) and path.parent.name == REVISIONS[model]
