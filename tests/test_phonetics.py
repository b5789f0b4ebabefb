"""Text to phones."""

import numpy as np
import pytest

from vhtools.errors import InputError
from vhtools.phonetics.inventory import PHONES
from vhtools.phonetics.lexicon import parse_pronunciation, pronounce
from vhtools.phonetics.likeness import UNRELATED, distances
from vhtools.phonetics.references import read_phones
from vhtools.phonetics.user_lexicon import read_lexicon
from vhtools.phonetics.words import count_units


def said(text, language):
    return " ".join(" ".join(word.pronunciations[0].phones) for word in pronounce(text, language))


@pytest.mark.parametrize(
    ("text", "phones"),
    [
        ("guerra", "ɡ e r a"),
        ("pingüino", "p i n ɡ w i n o"),
        ("México", "m e x i k o"),
        ("hielo y rey", "ʝ e l o i r e j"),
        ("¿Qué día?", "k e d i a"),
        ("CHAMPIÑÓN", "tʃ a m p i ɲ o n"),
        ("acción", "a k s j o n"),
    ],
)
def test_spanish_spelling(text, phones):
    assert said(text, "es") == phones


def test_spanish_norms():
    def forms(language):
        return {"".join(each.phones) for each in pronounce("cena", language)[0].pronunciations}

    assert [forms(x) for x in ("es", "es-ES", "es-MX")] == [{"sena", "θena"}, {"θena"}, {"sena"}]


@pytest.mark.parametrize(
    ("written", "spoken", "language"),
    [
        ("42", "forty two", "en"),
        ("3rd", "third", "en"),
        ("$5", "five dollars", "en"),
        ("50%", "fifty percent", "en"),
        ("yes,no", "yes no", "en"),
        ("it’s", "it's", "en"),
        ("15", "quince", "es"),
        ("20 €", "veinte euros", "es"),
    ],
)
def test_numbers_and_punctuation_sound_like_their_words(written, spoken, language):
    assert said(written, language) == said(spoken, language)


def test_unknown_english_word_is_guessed():
    assert count_units(pronounce("flurbinating", "en"))[1] == 4


@pytest.mark.parametrize("language", ["en", "es"])
def test_any_text_gives_phones_of_the_inventory_or_a_message(language):
    rng = np.random.default_rng(0)
    for _ in range(300):
        text = "".join(rng.choice(list("abchnqxyzñáü0179.,:-$€%' "), rng.integers(1, 12)))
        try:
            words = pronounce(text, language)
        except InputError as error:
            assert "pronunciation" in str(error)
        else:
            phones = [each.phones for word in words for each in word.pronunciations]
            assert all(own and set(own) <= set(PHONES[1:]) for own in phones)


def test_r_is_read_by_its_alphabet():
    assert parse_pronunciation("r eh1 d")[0].phones == ("ɹ", "ɛ", "d")
    assert parse_pronunciation("r e ð")[0].phones == ("r", "e", "ð")


def test_every_phone_has_a_neighbour():
    apart = distances()[1:, 1:] + UNRELATED * np.eye(len(PHONES) - 1)
    assert (apart == apart.T).all() and (apart.min(axis=1) == 1).all()


def test_timit_closures_join_their_stops(tmp_path):
    (tmp_path / "a.phn").write_text("0 160 h#\n160 320 tcl\n320 480 t\n480 800 ix\n800 960 q\n")
    found = [(each.label, each.start, each.end) for each in read_phones(tmp_path / "a.phn")]
    assert found == [("t", 0.01, 0.03), ("ɪ", 0.03, 0.06)]


def test_a_lexicons_word_may_end_in_a_stop(tmp_path):
    (tmp_path / "words.txt").write_text("St.\tS T R IY T\n")
    (_, word) = pronounce("Main St.", "en", read_lexicon(tmp_path / "words.txt"))
    assert word.pronunciations[0].phones == ("s", "t", "ɹ", "i", "t")
