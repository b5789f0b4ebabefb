"""Posteriograms to phone graphs, and graphs to the phones of their best path."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from vhtools.acoustic.calibration import CalibratedModels
from vhtools.acoustic.stage import with_language
from vhtools.formats.items import Item, map_items
from vhtools.graph.build import build_graph
from vhtools.graph.decoder import NO_BIGRAM, NO_DURATIONS, best_phones, phone_intervals
from vhtools.graph.model import GraphModel, load_graph_model
from vhtools.graph.options import GraphOptions
from vhtools.phonetics.inventory import spelled


def phone_graphs(items: Iterable[Item], options: GraphOptions) -> Iterator[Item]:
    """Put a graph in the place of each item's posteriogram."""
    get_model = _make_model_getter(options)

    def build(item: Item) -> Item:
        if item.graph is not None:
            return item
        assert item.posteriogram is not None
        confusions = None
        if options.error_model == "confusion":
            confusions = get_model(item.posteriogram.origin).weights["confusions"]
        graph = build_graph(item.posteriogram, confusions)
        return replace(with_language(item), posteriogram=None, graph=graph)

    return map_items(build, items)


def best_paths(items: Iterable[Item], options: GraphOptions) -> Iterator[Item]:
    """Add `phones` to items with posteriograms or graphs."""
    get_model = _make_model_getter(options)

    def decode(item: Item) -> Item:
        assert item.graph is not None
        model = get_model(item.graph.model)
        durations = model.weights["durations"] if options.duration_model else NO_DURATIONS
        language = str(item.record.get("language") or "und")
        bigram = model.bigram(language) if options.language_model else NO_BIGRAM
        phones = [
            replace(phone, label=spelled(phone.label, options.alphabet, language))
            for phone in phone_intervals(
                item.graph, best_phones(item.graph, language, durations, bigram)
            )
        ]
        records = [{"phone": each.label, "start": each.start, "end": each.end} for each in phones]
        return item.add(phones=records).with_tiers(phones=phones)

    return map_items(decode, phone_graphs(items, options))


def _make_model_getter(options: GraphOptions) -> Callable[[str], GraphModel]:
    """Decoding needs no calibration, so a user's model serves the output of any phone model."""
    if options.model:
        user_model = load_graph_model(options.model)
        return lambda _: user_model
    bundled = CalibratedModels(load_graph_model, None)
    return lambda identity: bundled.select(identity)[0]
