from vhtools.errors import InputError
from vhtools.formats.items import Item, map_items
from vhtools.formats.units import to_samples


def test_no_old_value_is_lost_when_a_field_is_written_twice():
    item = Item({"fps": "mine"}).add(fps=1).add(fps=2)
    assert item.record == {"fps": 2, "input_fps": 1, "input_input_fps": "mine"}


def test_failures_keep_their_place_and_their_columns():
    def twice(item):
        if item.id == "b":
            raise InputError("two\nlines")
        return [item, item]

    items = [Item({"id": "a", "error": "earlier"}), Item({"id": "b", "n": 7}), Item({"id": "c"})]
    assert [item.record for item in map_items(twice, items)] == [
        {"id": "a", "error": "earlier"},
        {"id": "b", "n": 7, "error": "two lines"},
        {"id": "c"},
        {"id": "c"},
    ]


def test_seconds_round_to_the_nearest_sample_halves_upwards():
    assert [to_samples(seconds, 100) for seconds in (0.29, 0.005, 0.285)] == [29, 1, 29]
