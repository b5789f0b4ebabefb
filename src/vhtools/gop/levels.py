"""A record of scores as a row for each of its words or phones."""

from collections.abc import Iterator
from dataclasses import replace

from vhtools.formats.items import Item, repeatable
from vhtools.gop.options import Level


def rows_at(level: Level, item: Item) -> Iterator[Item]:
    """Each row keeps the record's fields, whose scores become `utterance_score` and so on."""
    if level == "utterance":
        yield item
        return
    shared = {
        f"utterance_{name}" if _is_score(name) else name: value
        for name, value in repeatable(item.record | {"words": None}).items()
        if name != "words"
    }
    tiers = item.tiers  # of the whole recording, so only given once
    for number, word in enumerate(item.record["words"], 1):
        about = {"source_id": item.id, "word_number": number, "word": word["word"]}
        if level == "word":
            own = {name: word[name] for name in ("start", "end", "spoken", "score")}
            own["phones"] = " ".join(phone["phone"] for phone in word["phones"])
            own["heard"] = " ".join(phone["heard"] or "∅" for phone in word["phones"])
            own["status"] = " ".join(phone["status"] or "∅" for phone in word["phones"])
            own["inserted"] = " ".join(phone["phone"] for phone in word["inserted"])
            rows = {f"{item.id}_w{number}": about | own}
        else:
            rows = {
                f"{item.id}_w{number}_p{position}": about | {"word_score": word["score"]} | phone
                for position, phone in enumerate(word["phones"], 1)
            }
        for name, fields in rows.items():
            yield replace(item, record=shared | {"id": name}, tiers=tiers).add(**fields)
            tiers = {}


def _is_score(name: str) -> bool:
    return name == "score" or (name.startswith("gop_") and name != "gop_method")
