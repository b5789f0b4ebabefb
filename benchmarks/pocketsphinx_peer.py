"""PocketSphinx on every core: `pocketsphinx_peer.py align|phones|spot MANIFEST [WORDS]`.

`WORDS` is its own keyphrase file. Words that its dictionary lacks get the pronunciations of `vh`.
"""

import json
import multiprocessing
import sys
from pathlib import Path

import soundfile
from pocketsphinx import Decoder, get_model_path


def start():
    global decoder
    decoder = Decoder(lm=None, bestpath=False, loglevel="FATAL")
    if sys.argv[1] == "phones":
        decoder.add_allphone_file("phones", get_model_path("en-us/en-us-phone.lm.bin"))
        decoder.activate_search("phones")
    if sys.argv[1] == "spot":
        for line in Path(sys.argv[3]).read_text().splitlines():
            if decoder.lookup_word(word := line.split()[0]) is None:
                decoder.add_word(word, guess(word), False)
        decoder.add_kws("words", sys.argv[3])
        decoder.activate_search("words")


def guess(word):
    from vhtools.phonetics.inventory import IPA_TO_ARPABET
    from vhtools.phonetics.lexicon import pronounce

    return " ".join(IPA_TO_ARPABET[p] for p in pronounce(word, "en")[0].pronunciations[0].phones)


def decode(pcm):
    decoder.start_utt()
    decoder.process_raw(pcm, full_utt=True)
    decoder.end_utt()


def work(row):
    pcm = soundfile.read(row["audio"], dtype="int16")[0].tobytes()
    if sys.argv[1] != "align":
        decode(pcm)
        found = decoder.seg() or ()
        hits = [(s.start_frame / 100, s.end_frame / 100, s.word.strip(), s.prob) for s in found]
        return {"id": row["id"], "hits": hits}
    try:
        decoder.set_align_text(row["text"].lower())
        decode(pcm)
        decoder.set_alignment()
        decode(pcm)
        phones = [(phone.name, phone.start) for word in decoder.get_alignment() for phone in word]
    except (RuntimeError, TypeError) as error:
        start()
        return {"id": row["id"], "error": str(error)}
    return {"id": row["id"], "phones": phones}


if __name__ == "__main__":
    rows = map(json.loads, Path(sys.argv[2]).read_text().splitlines())
    with multiprocessing.Pool(initializer=start) as pool:
        for record in pool.imap(work, rows, 4):
            print(json.dumps(record))
